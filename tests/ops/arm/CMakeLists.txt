# The walking test alone, cross-compiled by scripts/test-cpus. It takes only the folders that
# kernels need, since the others would need libraries built for the target.
cmake_minimum_required(VERSION 3.24)
project(sprat_arm_kernels LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

add_library(sprat_options INTERFACE)
target_include_directories(sprat_options INTERFACE ${root}/src ${root}/tests)
# fmt's headers serve any target, but must not hide the target's own beside them.
target_compile_options(sprat_options INTERFACE -O2 -ffp-contract=off -idirafter /usr/include)

set(library ${root}/src/sprat)
file(GLOB sources CONFIGURE_DEPENDS ${library}/quant/*.cpp ${library}/quant/formats/*.cpp
  ${library}/tensor/*.cpp ${library}/ops/*.cpp ${library}/ops/examples/*.cpp
  ${library}/ops/gradients/*.cpp ${library}/backends/*.cpp ${library}/backends/cpu/*.cpp
  ${library}/backends/cpu/images/*.cpp)
foreach(name atomic_file digest error machine machine_linux mapped_file shared_library strings
    system_linux thread_pool)
  list(APPEND sources ${library}/base/${name}.cpp)
endforeach()

set(gtest /usr/src/googletest/googletest)
list(APPEND sources ../algorithms_test.cpp ${library}/ops/trials/check.cpp
  ${library}/ops/trials/outcome.cpp)
add_executable(sprat ${sources} ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
target_include_directories(sprat PRIVATE ${gtest} ${gtest}/include)
set_source_files_properties(${sources} ${gtest}/src/gtest-all.cc PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(sprat PRIVATE sprat_options -static)
set_target_properties(sprat PROPERTIES OUTPUT_NAME algorithms_test)
include(${root}/cmake/kernels.cmake)
