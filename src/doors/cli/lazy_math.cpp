// Loading libm costs every call a fifth of a millisecond, though only SQLite's mathematical functions and the
// rounding of caps use it. These stand in for its functions in this program, and load it when one is called.
// If a build needs one that is missing here, the linker simply keeps libm.

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstdlib>

namespace {

template <class Function>
Function* from_libm(const char* name) {
  void* library = dlopen(LIBM_SO, RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) std::abort();  // It comes with the C library, and every caller needs the value.
  return reinterpret_cast<Function*>(function);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are definitions.
#define BW_FORWARD(Result, name, parameters, arguments)                   \
  [[gnu::visibility("hidden")]] Result lazy_##name parameters asm(#name); \
  Result lazy_##name parameters {                                         \
    static const auto real = from_libm<Result parameters>(#name);         \
    return real arguments;                                                \
  }
#define BW_UNARY(name) BW_FORWARD(double, name, (double x), (x))
#define BW_BINARY(name) BW_FORWARD(double, name, (double x, double y), (x, y))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
BW_UNARY(acos) BW_UNARY(acosh) BW_UNARY(asin) BW_UNARY(asinh) BW_UNARY(atan) BW_UNARY(atanh)
BW_UNARY(cos) BW_UNARY(cosh) BW_UNARY(sin) BW_UNARY(sinh) BW_UNARY(tan) BW_UNARY(tanh)
BW_UNARY(exp) BW_UNARY(log) BW_UNARY(log2) BW_UNARY(log10) BW_UNARY(sqrt) BW_UNARY(round) BW_UNARY(trunc)
BW_BINARY(atan2) BW_BINARY(fmod) BW_BINARY(pow)
BW_FORWARD(long long, llround, (double x), (x)) BW_FORWARD(double, ldexp, (double x, int power), (x, power))
BW_FORWARD(int, fegetround, (), ()) BW_FORWARD(int, fesetround, (int mode), (mode))
// clang-format on

#endif
