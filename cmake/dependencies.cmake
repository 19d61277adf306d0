# Each library comes from the system if it is installed, and otherwise from a pinned release.
# All are header-only or linked statically, so the program needs none of them at run time.

include(FetchContent)
find_package(Threads REQUIRED)

# Sets `advice` to the way to get a library, given the name of Debian's package.
function(sprat_advice package)
  if(APPLE)
    set(advice "scripts/setup build" PARENT_SCOPE)
  else()
    set(advice "apt-get install ${package}" PARENT_SCOPE)
  endif()
endfunction()

# Downloads and unpacks a release, and sets `${name}_SOURCE_DIR`.
function(sprat_download name package url sha256)
  set(archive ${CMAKE_BINARY_DIR}/_deps/${name}-${sha256}.tar.gz)
  if(NOT EXISTS ${archive})
    file(DOWNLOAD ${url} ${archive}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
    list(POP_FRONT status code)
    if(NOT code EQUAL 0)
      sprat_advice(${package})
      message(FATAL_ERROR "${name} is not installed, and downloading it failed: ${status}.\n"
                          "Install it with: ${advice}")
    endif()
    file(RENAME ${archive}.part ${archive})
  endif()
  FetchContent_Declare(${name} URL ${archive} URL_HASH SHA256=${sha256}
    SOURCE_SUBDIR sources-only DOWNLOAD_EXTRACT_TIMESTAMP ON)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Defines deps::NAME for a header-only library.
function(sprat_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PACKAGE;URL;SHA256;FOLDER" "")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  set(folder ${${name}_INCLUDE_DIR})
  if(NOT folder)
    if(NOT arg_URL)
      sprat_advice(${arg_PACKAGE})
      message(FATAL_ERROR "${arg_HEADER} is missing: ${advice}")
    endif()
    sprat_download(${name} ${arg_PACKAGE} ${arg_URL} ${arg_SHA256})
    set(folder ${${name}_SOURCE_DIR}/${arg_FOLDER})
  endif()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${folder})
endfunction()

# Defines deps::NAME for a compiled library. TARGET is its name in the release's own build.
function(sprat_archive name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;LIBRARY;PACKAGE;URL;SHA256;TARGET" "")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  find_library(${name}_LIBRARY NAMES lib${arg_LIBRARY}.a ${arg_LIBRARY})
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
  elseif(NOT arg_URL)
    sprat_advice(${arg_PACKAGE})
    message(FATAL_ERROR "lib${arg_LIBRARY} is missing: ${advice}")
  else()
    sprat_download(${name} ${arg_PACKAGE} ${arg_URL} ${arg_SHA256})
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    set(BUILD_SHARED_LIBS OFF)
    add_subdirectory(${${name}_SOURCE_DIR} ${CMAKE_BINARY_DIR}/_deps/${name} EXCLUDE_FROM_ALL)
    target_link_libraries(deps::${name} INTERFACE ${arg_TARGET})
  endif()
endfunction()

sprat_headers(json HEADER nlohmann/json_fwd.hpp PACKAGE nlohmann-json3-dev FOLDER include
  URL https://github.com/nlohmann/json/archive/v3.11.3.tar.gz
  SHA256 0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
sprat_headers(fmt HEADER fmt/core.h PACKAGE libfmt-dev FOLDER include
  URL https://github.com/fmtlib/fmt/archive/9.1.0.tar.gz
  SHA256 5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2)
sprat_headers(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev FOLDER include
  URL https://github.com/CLIUtils/CLI11/archive/v2.4.2.tar.gz
  SHA256 f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
sprat_headers(beast HEADER boost/beast.hpp PACKAGE libboost-dev)

# These are opened at their first use, so the headers must be those of the system's copy.
sprat_headers(curl_headers HEADER curl/curl.h PACKAGE libcurl4-openssl-dev)
sprat_headers(edit_headers HEADER histedit.h PACKAGE libedit-dev)
sprat_headers(sndfile_headers HEADER sndfile.h PACKAGE libsndfile1-dev)

# Only the two hash functions are taken from OpenSSL's archive.
sprat_archive(crypto HEADER openssl/sha.h LIBRARY crypto PACKAGE libssl-dev)

# Only the lab has these, for its data sets.
sprat_archive(zlib HEADER zlib.h LIBRARY z PACKAGE zlib1g-dev)
sprat_archive(minizip HEADER minizip/unzip.h LIBRARY minizip PACKAGE libminizip-dev)

set(PCRE2_SUPPORT_JIT ON CACHE BOOL "" FORCE)
sprat_archive(pcre2 HEADER pcre2.h LIBRARY pcre2-8 PACKAGE libpcre2-dev TARGET pcre2-8-static
  URL https://github.com/PCRE2Project/pcre2/archive/refs/tags/pcre2-10.44.tar.gz
  SHA256 07a002e8216382a96f722bc4a831f3d77457fe3e9e62a6dff250a2dd0e9c5e6d)
sprat_archive(utf8proc HEADER utf8proc.h LIBRARY utf8proc PACKAGE libutf8proc-dev TARGET utf8proc
  URL https://github.com/JuliaStrings/utf8proc/archive/v2.9.0.tar.gz
  SHA256 18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1)
