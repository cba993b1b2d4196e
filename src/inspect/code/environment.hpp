#pragma once

#include <utility>

#include "inspect/code/heap.hpp"
#include "inspect/code/recorder.hpp"
#include "inspect/code/truth_tests.hpp"

namespace blastwall::code {

/// The process's environment: which variables the code reads, and whether it shows them all.
class Environment {
 public:
  Environment(const Tree& tree, Heap& heap, Recorder& recorder);

  /// The dict behind os.environ and process.env.
  const Value& variables() const { return variables_; }
  /// Reads a variable from that dict or a copy of it.
  Value read(const Cell& variables, const Value& name);
  /// The value is printed, serialised or sent.
  void show(const Value& value);

  /// The outcome of comparing `subject` with a text or a regular expression.
  Value test(const Value& subject, const Value& pattern);
  /// The same, if it isn't known which side is the name.
  Value compare(const Value& a, const Value& b) {
    return (a.marks & kVariableNames) != 0 ? test(a, b) : test(b, a);
  }
  /// What is left of `element` once a filter has let it through. A search by name reads what it looks for.
  Value filtered(const Value& element, const Value& condition);

  /// Runs code that only runs if `condition` holds.
  template <class Body>
  void given(const Value& condition, const Body& body) {
    const Value outer = std::exchange(search_, is_search(condition) ? condition : search_);
    body();
    search_ = outer;
  }

 private:
  static bool is_search(const Value& condition);
  void read_matches(const Value& search);

  Heap& heap_;
  Recorder& recorder_;
  TruthTests truth_tests_;
  Value variables_;
  Value search_;
  bool has_searched_ = false;  ///< Code that picks among the names doesn't show them all.
};

}  // namespace blastwall::code
