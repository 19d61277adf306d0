# Each NAME_test.cpp is a program of its own, so that `make test ONLY=NAME` builds no other.
# Each tools/NAME.cpp is a program that the Python tests drive.

find_package(GTest REQUIRED)

add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE .)
target_link_libraries(test_options INTERFACE sprat sprat_options)
target_compile_options(test_options INTERFACE -O1)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_options GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  if(source MATCHES /tests/lab/)
    target_link_libraries(${name} PRIVATE lab_kit lab_drawing)
  endif()
  if(name MATCHES ^gpu_)
    add_dependencies(${name} backend_emulated)
  endif()
endforeach()
target_sources(history_test PRIVATE ../lab/web/history.cpp)

add_custom_target(test_tools DEPENDS sprat_cli sprat_lab backend_emulated)
# Python cannot load a library that was built with a sanitizer.
if(TARGET python_native AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_dependencies(test_tools python_native)
endif()
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
foreach(source IN LISTS tool_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_options)
  if(name MATCHES ^lab_)
    target_link_libraries(${name} PRIVATE lab_kit)
  endif()
  add_dependencies(test_tools ${name})
endforeach()

# What backends/test_vulkan.py runs.
add_custom_target(vulkan_tests)
if(TARGET backend_vulkan)
  add_library(failing_driver MODULE backends/failing_driver.cpp)
  target_include_directories(failing_driver SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  target_link_libraries(failing_driver PRIVATE sprat_options ${CMAKE_DL_LIBS})
  add_dependencies(vulkan_tests backend_vulkan failing_driver
    gpu_algorithms_test gpu_decoder_test gpu_operators_test gpu_training_test)
endif()

add_library(bridge MODULE ops/bridge.cpp)
target_link_libraries(bridge PRIVATE test_options)
add_dependencies(test_tools bridge)

# The walking test also runs the kernels of CPUs that this one is not, over SIMDe. They are not
# optimised, which compiles many times faster.
include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" HOST_HAS_AVX2)
set(emulation -O0 -w -Wno-psabi -DSPRAT_EMULATED
  "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/ops/emulated/intrinsics.h")
if(HOST_HAS_AVX2)
  list(APPEND emulation ${avx2_flags})
endif()
sprat_kernels(emulated_avx2 LANES 8 FLAGS ${emulation})
sprat_kernels(emulated_avx2_vnni LANES 8 VNNI FLAGS ${emulation})
sprat_kernels(emulated_avx512 LANES 16 FLAGS ${emulation})
sprat_kernels(emulated_avx512_vnni LANES 16 VNNI FLAGS ${emulation})
foreach(name avx2 avx2_vnni avx512 avx512_vnni)
  set_target_properties(kernels_emulated_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_sources(algorithms_test PRIVATE $<TARGET_OBJECTS:kernels_emulated_${name}>)
endforeach()
target_compile_definitions(algorithms_test PRIVATE EMULATION_FUSES=$<BOOL:${HOST_HAS_AVX2}>)

# Every build can check the fuzzer's sources, but only one with libFuzzer can link them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_executable(fuzzer EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE test_options)
target_compile_options(fuzzer PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
