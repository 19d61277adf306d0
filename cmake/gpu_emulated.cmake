set(SPRAT_EMULATED_LANES 32 CACHE STRING "The lanes in a wave of the emulated GPU: 32 or 64")

find_library(BOOST_CONTEXT_LIBRARY NAMES libboost_context.a boost_context)
if(NOT BOOST_CONTEXT_LIBRARY)
  return()
endif()

sprat_backend(emulated ${gpu_kernels}
  ${gpu_folder}/drivers/emulated.cpp ${gpu_folder}/drivers/emulator.cpp)
target_compile_definitions(backend_emulated PRIVATE SPRAT_EMULATED_LANES=${SPRAT_EMULATED_LANES})
# Kernels read arrays in chunks of another type, as GPU compilers allow.
target_compile_options(backend_emulated PRIVATE -fno-strict-aliasing -fvisibility-inlines-hidden)
# ThreadSanitizer would lose track of the stack at each switch, and fibres cannot race.
if(CMAKE_CXX_FLAGS MATCHES sanitize=thread)
  set_source_files_properties(${gpu_kernels} ${gpu_folder}/drivers/emulator.cpp
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
target_link_libraries(backend_emulated PRIVATE ${BOOST_CONTEXT_LIBRARY})
if(APPLE)  # an older Boost.Context uses std::result_of with libc++
  set_source_files_properties(${gpu_folder}/drivers/emulator.cpp
    PROPERTIES COMPILE_DEFINITIONS _LIBCPP_ENABLE_CXX20_REMOVED_TYPE_TRAITS)
endif()
