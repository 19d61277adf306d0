# A toolchain file: compiles for macOS on Arm from Linux, against what scripts/macos-sdk lays out.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 23)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_OSX_ARCHITECTURES arm64 CACHE STRING "")
set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "")
cmake_path(SET sdk NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build-macos/sdk)
set(CMAKE_OSX_SYSROOT ${sdk} CACHE PATH "")
set(ENV{PATH} "${sdk}/usr/bin:$ENV{PATH}")

set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_C_COMPILER_TARGET arm64-apple-macos14)
set(CMAKE_CXX_COMPILER_TARGET arm64-apple-macos14)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 CACHE STRING "")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()

# Zig's libc++ has no __config_site. With these it refuses what macOS 14's library lacks.
string(JOIN " " CMAKE_CXX_FLAGS_INIT -stdlib=libc++ -D_LIBCPP_ABI_VERSION=1
  -D_LIBCPP_ABI_NAMESPACE=__1 -D_LIBCPP_PSTL_CPU_BACKEND_SERIAL
  -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
  -DBOOST_ASIO_HAS_STD_INVOKE_RESULT  # which Debian's old Asio does not detect in libc++
  -Wframe-larger-than=131072)  # a thread's stack is 512 KiB there

set(CMAKE_FIND_ROOT_PATH ${sdk})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(Python_INCLUDE_DIR ${sdk}/usr/local/include/python)
