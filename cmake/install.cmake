# What `cmake --install` gives: the program, the library with its header and CMake package, the
# model `builtin`, the GPU back ends that were built, and shell completion.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The writer of completion scripts is the program's own objects with another main function, so the
# scripts describe exactly the commands that were built.
add_executable(completion_writer src/completion/main.cpp
  "$<FILTER:$<TARGET_OBJECTS:sprat_cli>,EXCLUDE,/cli/main\\.cpp>"
  $<TARGET_OBJECTS:cli_parsing>)
target_link_libraries(completion_writer PRIVATE sprat sprat_options)
target_compile_options(completion_writer PRIVATE -O0)
add_dependencies(completion_writer sprat_cli)

set(completion ${PROJECT_BINARY_DIR}/completion)
set(completion_scripts ${completion}/sprat ${completion}/_sprat ${completion}/sprat.fish)
file(MAKE_DIRECTORY ${completion})
add_custom_command(OUTPUT ${completion_scripts} COMMAND completion_writer ${completion_scripts}
  DEPENDS completion_writer VERBATIM)
add_custom_target(completion_scripts ALL DEPENDS ${completion_scripts})

# `make build` leaves the scripts out, so installing brings them up to date.
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target completion_scripts)")
install(FILES ${completion}/sprat DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${completion}/_sprat DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${completion}/sprat.fish
  DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

file(RELATIVE_PATH program_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# One path serves both places. Otherwise CMake pads the first with empty entries, each of which
# makes the loader search the working directory.
set_target_properties(sprat_cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "${sprat_origin};${sprat_origin}/${program_to_library}")
install(TARGETS sprat_cli)
install(TARGETS sprat_lab DESTINATION ${CMAKE_INSTALL_LIBDIR} OPTIONAL)
install(FILES ${builtin_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/sprat-builtin)

# Only a back end of the very same build is loaded, so each is first brought up to date.
get_property(backends GLOBAL PROPERTY sprat_backends)
foreach(backend IN LISTS backends)
  install(CODE "if(EXISTS \"$<TARGET_FILE:${backend}>\")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
      \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target ${backend})
  endif()")
  install(TARGETS ${backend} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} OPTIONAL)
endforeach()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/sprat)
target_compile_features(sprat INTERFACE cxx_std_20)
install(TARGETS sprat EXPORT sprat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES src/sprat/c_api.h src/sprat/plugin.h src/sprat/sprat.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sprat)
foreach(name convolution creation dense_network functional layers losses math module optim
    recurrent schedule transformer)
  install(FILES src/sprat/api/${name}.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sprat/api)
endforeach()
install(FILES src/sprat/ops/no_grad.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sprat/ops)
install(FILES src/sprat/base/fault.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sprat/base)
install(FILES src/sprat/tensor/shape.h src/sprat/tensor/tensor.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sprat/tensor)
install(EXPORT sprat NAMESPACE sprat:: FILE sprat-targets.cmake DESTINATION ${package})
file(CONFIGURE OUTPUT package/sprat-config.cmake @ONLY
  CONTENT "include(\${CMAKE_CURRENT_LIST_DIR}/sprat-targets.cmake)\n")
write_basic_package_version_file(package/sprat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(FILES LICENSE TYPE DOC)
