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
endforeach()

add_custom_target(test_tools DEPENDS sprat_cli)
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
foreach(source IN LISTS tool_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_options)
  add_dependencies(test_tools ${name})
endforeach()
