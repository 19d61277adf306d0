sprat_setting(SPRAT_ROCM_ARCHS ""
  "Such as 'gfx90a gfx1030'. By default those of the cards that are present, or else gfx90a")

# CMake's own support for HIP fails on Debian's layout.
set(rocm_hints HINTS ENV ROCM_PATH /opt/rocm)
find_program(HIPCC hipcc ${rocm_hints} PATH_SUFFIXES bin)
find_library(HIP_LIBRARY amdhip64 ${rocm_hints} PATH_SUFFIXES lib)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h ${rocm_hints} PATH_SUFFIXES include)
if(NOT HIPCC OR NOT HIP_LIBRARY OR NOT HIP_INCLUDE_DIR)
  return()
endif()

set(rocm_archs "${SPRAT_ROCM_ARCHS}")
if(NOT rocm_archs AND EXISTS /dev/kfd)
  cmake_path(REPLACE_FILENAME HIPCC rocm_agent_enumerator OUTPUT_VARIABLE enumerator)
  execute_process(COMMAND ${enumerator} OUTPUT_VARIABLE rocm_archs ERROR_QUIET)
endif()
string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" rocm_archs "${rocm_archs}")
if(NOT rocm_archs)
  set(rocm_archs gfx90a)
endif()
list(REMOVE_DUPLICATES rocm_archs)
list(TRANSFORM rocm_archs PREPEND --offload-arch=)

set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} -x hip -O2 -fPIC -fno-strict-aliasing
  -Wno-pass-failed ${rocm_archs})
sprat_device_objects(rocm COMMAND ${hipcc} SOURCES ${gpu_kernels} ${gpu_folder}/drivers/probe.cpp)
sprat_backend(rocm ${objects} ${gpu_folder}/drivers/cuda.cpp)
target_compile_definitions(backend_rocm PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(backend_rocm SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
target_link_libraries(backend_rocm PRIVATE ${HIP_LIBRARY})
