# The GPU back ends: libsprat-KIND.so, beside the library. Each is the same host code, one driver,
# and the same kernels as its own compiler builds them; or for Vulkan, shaders. The target
# `backends` makes all that can be.

# Defines a cached string, which the environment variable of its name changes.
function(sprat_setting name default description)
  set(${name} "${default}" CACHE STRING "${description}")
  if(NOT "$ENV{${name}}" STREQUAL "")
    set(${name} "$ENV{${name}}" CACHE STRING "${description}" FORCE)
  endif()
endfunction()

sprat_setting(SPRAT_BACKENDS "cuda rocm sycl vulkan"
  "The back ends to build beside the emulator, if their compilers are installed")

set(gpu_folder ${PROJECT_SOURCE_DIR}/src/sprat/backends/gpu)
file(GLOB gpu_kernels CONFIGURE_DEPENDS ${gpu_folder}/kernels/*.cpp)
file(GLOB gpu_host_sources CONFIGURE_DEPENDS ${gpu_folder}/*.cpp ${gpu_folder}/algorithms/*.cpp)
file(GLOB gpu_dialect_sources CONFIGURE_DEPENDS ${gpu_folder}/algorithms/dialect/*.cpp)

foreach(part host dialect)
  add_library(gpu_${part} OBJECT EXCLUDE_FROM_ALL ${gpu_${part}_sources})
  set_target_properties(gpu_${part} PROPERTIES ${unity})
  target_link_libraries(gpu_${part} PRIVATE sprat_options)
  target_compile_options(gpu_${part} PRIVATE -O1)
endforeach()

add_custom_command(OUTPUT linked_build_id.cpp DEPENDS sprat VERBATIM
  COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} -DLIBRARY=$<TARGET_FILE:sprat>
    -DOUTPUT=linked_build_id.cpp -P ${CMAKE_CURRENT_LIST_DIR}/build_id.cmake)
add_library(gpu_build_id OBJECT EXCLUDE_FROM_ALL linked_build_id.cpp)
add_custom_target(backends)

# Defines the target backend_KIND from the given sources and objects.
function(sprat_backend kind)
  add_library(backend_${kind} MODULE EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(backend_${kind} PRIVATE gpu_host gpu_build_id sprat sprat_options)
  if(NOT kind STREQUAL vulkan)
    target_link_libraries(backend_${kind} PRIVATE gpu_dialect)
  endif()
  sprat_export_only(backend_${kind} backend.map)
  set_target_properties(backend_${kind} PROPERTIES OUTPUT_NAME sprat-${kind}
    INSTALL_RPATH ${sprat_origin} INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON)
  set_property(GLOBAL APPEND PROPERTY sprat_backends backend_${kind})
  add_dependencies(backends backend_${kind})
endfunction()

# Compiles SOURCES with COMMAND, a compiler that CMake cannot drive, and sets `objects`. What the
# compiler says of each is kept beside it.
function(sprat_device_objects kind)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;SOURCES")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${kind})
  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source STEM name)
    set(object ${PROJECT_BINARY_DIR}/${kind}/${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND sh ${PROJECT_SOURCE_DIR}/cmake/keep_report.sh ${object}.txt ${arg_COMMAND}
        -std=c++20 -I${PROJECT_SOURCE_DIR}/src -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "Building ${name} for ${kind}")
    list(APPEND objects ${object})
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/gpu_emulated.cmake)
foreach(kind cuda rocm sycl vulkan)
  if(SPRAT_BACKENDS MATCHES ${kind})
    include(${CMAKE_CURRENT_LIST_DIR}/gpu_${kind}.cmake)
  endif()
  if(NOT TARGET backend_${kind})
    file(REMOVE ${PROJECT_BINARY_DIR}/libsprat-${kind}.so)  # it could only grow stale
  endif()
endforeach()
