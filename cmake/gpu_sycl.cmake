find_program(ICPX icpx)
if(NOT ICPX)
  return()
endif()
cmake_path(GET ICPX PARENT_PATH icpx_folder)
find_library(SYCL_LIBRARY sycl HINTS ${icpx_folder}/../lib)
find_path(SYCL_INCLUDE_DIR sycl/sycl.hpp HINTS ${icpx_folder}/../include)
if(NOT SYCL_LIBRARY OR NOT SYCL_INCLUDE_DIR)
  return()
endif()

# Its default is fast math, which drops infinities. Kernels are split so that the driver compiles
# only those that are used.
set(icpx ${ICPX} -fsycl -O2 -fPIC -fp-model=precise -fno-strict-aliasing
  -fsycl-device-code-split=per_kernel)
sprat_device_objects(sycl COMMAND ${icpx} SOURCES ${gpu_kernels})

# The cards' code is linked into one more object, so that the usual linker can do the rest.
set(images ${PROJECT_BINARY_DIR}/sycl_images.o)  # outside sycl/, where a kernel may have any name
add_custom_command(OUTPUT ${images} DEPENDS ${objects} VERBATIM
  COMMAND ${icpx} -fsycl-link ${objects} -o ${images}
  COMMENT "Linking the kernels for sycl")
sprat_backend(sycl ${objects} ${images} ${gpu_folder}/drivers/sycl.cpp)
target_compile_definitions(backend_sycl PRIVATE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
# Searched last, since the folder may hold other copies of our libraries.
target_compile_options(backend_sycl PRIVATE -O1 -idirafter${SYCL_INCLUDE_DIR})
target_link_libraries(backend_sycl PRIVATE ${SYCL_LIBRARY})
