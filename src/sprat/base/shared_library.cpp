#include "sprat/base/shared_library.h"

#include <dlfcn.h>

#include "sprat/base/error.h"
#include "sprat/base/system.h"

namespace sprat {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names,
                             const std::string& if_missing) {
  for (const char* name : names) {
    name_ = name;
    for (const std::string& place : places_of_library(name)) {
      handle_ = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
  }
  throw Error(Fault::unsupported, if_missing);
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (found == nullptr) fail(Fault::unsupported, "{} lacks {}; install a newer one", name_, symbol);
  return found;
}

std::string beside_libsprat(std::string_view name) {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&beside_libsprat), &library);
  const std::string_view path = library.dli_fname;
  return formatted("{}{}", path.substr(0, path.rfind('/') + 1), name);
}

}  // namespace sprat
