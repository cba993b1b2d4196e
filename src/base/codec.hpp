#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

// A binary form for records, since names and attributes are bytes and not text. Numbers are base-128 varints;
// strings, lists and maps start with their size. `fields(codec, record)` lists a record's members once, for
// both directions.
namespace blastwall {

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class Encoder {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Number<T>) {
      auto number = static_cast<std::uint64_t>(value);
      for (; number >= 0x80; number >>= 7U) bytes_ += static_cast<char>(number | 0x80U);
      bytes_ += static_cast<char>(number);
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(value.size());
      bytes_ += value;
    } else if constexpr (requires { value.size(); }) {
      put(value.size());
      for (const auto& item : value) put(item);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }

  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_{bytes} {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  std::size_t bytes_left() const { return rest_.size(); }
  /// Everything was there, and nothing more.
  bool is_complete() const { return !is_short_ && rest_.empty(); }

 private:
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    is_short_ = true;
    return 0;
  }

  std::size_t size() {
    const std::uint64_t count = number();
    is_short_ |= count > rest_.size();
    return is_short_ ? 0 : count;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Number<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      const std::size_t length = size();
      value = rest_.substr(0, length);
      rest_.remove_prefix(length);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (std::size_t left = size(); left > 0 && !is_short_; --left) {
        std::string key;
        get(key);
        get(value.try_emplace(value.end(), std::move(key))->second);
      }
    } else if constexpr (requires { value.emplace_back(); }) {
      for (std::size_t left = size(); left > 0 && !is_short_; --left) get(value.emplace_back());
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
  bool is_short_ = false;
};

}  // namespace blastwall
