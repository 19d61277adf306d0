#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace sprat {

/// A system library that is opened at its first use, so that the program starts quickly and runs
/// without it. It is never unloaded.
class SharedLibrary {
 public:
  /// Opens the first of `names` that exists. Otherwise throws `if_missing`.
  SharedLibrary(std::initializer_list<const char*> names, const std::string& if_missing);

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

/// The path of a file that is built and installed in the same folder as libsprat.so.
std::string beside_libsprat(std::string_view name);

}  // namespace sprat
