cmake_minimum_required(VERSION 3.24)
project(sprat VERSION 0.1.0 LANGUAGES C CXX)

option(SPRAT_BUILD_TESTS "Build the tests" OFF)
option(SPRAT_UNITY "Compile the files of a folder together" ON)
option(SPRAT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(cmake/system.cmake)
include(cmake/dependencies.cmake)

# How all of our own code is compiled. Contraction is off because results must not depend on
# which multiplications the compiler chooses to fuse.
add_library(sprat_options INTERFACE)
target_include_directories(sprat_options INTERFACE src)
target_compile_options(sprat_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>  # it takes unity builds for headers
  $<$<PLATFORM_ID:Darwin>:-Wno-deprecated-declarations>  # Homebrew's fmt 12, of what 9 needs
  $<$<BOOL:${SPRAT_WERROR}>:-Werror>
  -ffp-contract=off -fno-math-errno $<$<NOT:$<PLATFORM_ID:Darwin>>:-fno-semantic-interposition>
  -fvisibility-inlines-hidden)
target_link_libraries(sprat_options INTERFACE deps::fmt deps::json)

set(libraries deps::beast deps::crypto deps::curl_headers deps::pcre2 deps::utf8proc Threads::Threads)
add_library(sprat SHARED src/sprat/c_api.cpp src/sprat/sprat.cpp)
target_link_libraries(sprat PRIVATE sprat_options ${libraries} ${CMAKE_DL_LIBS})

# Most of a small file's time goes on its headers, so each folder is compiled as one or two units.
# Names in anonymous namespaces must therefore differ within a folder.
set(unity UNITY_BUILD ${SPRAT_UNITY} UNITY_BUILD_BATCH_SIZE 24)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/sprat/*.cpp)
list(FILTER sources EXCLUDE REGEX "/backends/(cpu/kernels|gpu|vulkan)/|^src/sprat/[^/]*$")
list(FILTER sources EXCLUDE REGEX "/base/.*_${sprat_other_system}\\.cpp$")
foreach(source IN LISTS sources)
  string(REGEX REPLACE "src/sprat/(.*)/.*" "\\1" folder ${source})
  string(REPLACE / _ objects objects_${folder})
  if(NOT TARGET ${objects})
    add_library(${objects} OBJECT)
    set_target_properties(${objects} PROPERTIES ${unity})
    target_link_libraries(${objects} PRIVATE sprat_options ${libraries})
    target_sources(sprat PRIVATE $<TARGET_OBJECTS:${objects}>)
    if(folder MATCHES "^(io|models|runtime|server|ops/|text/jinja|text/replies|train/data)"
        OR folder MATCHES "^(api|backends|text)$")
      target_compile_options(${objects} PRIVATE -O1)  # nothing here is hot
    elseif(folder MATCHES "^(quant|tensor)")
      target_compile_options(${objects} PRIVATE -O3)  # loading depends on its loops vectorising
    endif()
  endif()
  target_sources(${objects} PRIVATE ${source})
endforeach()
# Asio has fences, and GCC warns that ThreadSanitizer does not see them. That hides no race.
set(asio_options $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
target_compile_options(objects_server_http PRIVATE ${asio_options})
include(cmake/kernels.cmake)
include(cmake/chat_page.cmake)
include(cmake/builtin_model.cmake)

sprat_export_only(sprat exports.map)
if(APPLE)
  # It would warn of each hidden inline function that the patterns of exports match.
  target_link_options(sprat PRIVATE LINKER:-w)
else()
  target_link_options(sprat PRIVATE LINKER:-Bsymbolic-functions LINKER:--build-id)
endif()
set_source_files_properties(src/sprat/base/strings.cpp src/cli/main.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(src/sprat/sprat.cpp PROPERTIES
  COMPILE_DEFINITIONS SPRAT_VERSION="${PROJECT_VERSION}")

# What the command shares with the lab.
set(parsing_sources src/cli/lab_command.cpp src/cli/parser.cpp src/cli/suggestion.cpp
  src/cli/terminal.cpp)
add_library(cli_parsing OBJECT ${parsing_sources})
target_link_libraries(cli_parsing PRIVATE sprat sprat_options deps::cli11)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/cli/*.cpp)
list(REMOVE_ITEM cli_sources ${parsing_sources})
add_executable(sprat_cli ${cli_sources})
target_link_libraries(sprat_cli PRIVATE sprat sprat_options cli_parsing deps::edit_headers)
set_target_properties(sprat_cli PROPERTIES OUTPUT_NAME sprat ${unity})
# Nothing in the command is hot, and this halves the time that CLI11 takes to compile.
target_compile_options(sprat_cli PRIVATE -O1)
target_compile_options(cli_parsing PRIVATE -O1)

include(cmake/lab.cmake)
include(cmake/gpu.cmake)
include(cmake/install.cmake)
if(EXISTS "${Python_EXECUTABLE}")  # which pip names, as does scripts/build for the tests
  include(cmake/python.cmake)
endif()

if(SPRAT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
