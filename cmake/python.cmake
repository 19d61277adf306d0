# The Python package. A wheel holds it with all that `cmake --install` gives below it. For the tests
# it is laid out in python/ of the build folder, with links to its sources.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/native/*.cpp)
nanobind_add_module(python_native NB_SUPPRESS_WARNINGS ${native_sources})
target_link_libraries(python_native PRIVATE sprat sprat_options)
sprat_export_only(python_native python.map)
set(package ${PROJECT_BINARY_DIR}/python/sprat)
set_target_properties(python_native PROPERTIES OUTPUT_NAME _native ${unity}
  LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  set_target_properties(python_native PROPERTIES
    INSTALL_RPATH ${sprat_origin}/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS python_native DESTINATION .)
  # An installation takes only the back ends that were built, and users need no emulator.
  get_property(backends GLOBAL PROPERTY sprat_backends)
  list(REMOVE_ITEM backends backend_emulated)
  add_custom_target(wheel_backends ALL DEPENDS ${backends})
else()
  set_target_properties(python_native PROPERTIES INSTALL_RPATH ${sprat_origin}/../..)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/sprat
    ${PROJECT_SOURCE_DIR}/python/sprat/*)
  list(REMOVE_ITEM entries __pycache__)
  file(MAKE_DIRECTORY ${package}/bin)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/sprat/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/sprat ${package}/bin/sprat SYMBOLIC)
endif()
