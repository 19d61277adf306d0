find_program(GLSLC glslc)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
find_library(VULKAN_LIBRARY vulkan)
if(NOT GLSLC OR NOT VULKAN_INCLUDE_DIR OR NOT VULKAN_LIBRARY)
  return()
endif()

set(vulkan_folder ${PROJECT_SOURCE_DIR}/src/sprat/backends/vulkan)
set(spirv_folder ${PROJECT_BINARY_DIR}/vulkan)
file(MAKE_DIRECTORY ${spirv_folder})

# Compiles a shader into a list of numbers, with EXTRA_none, EXTRA_dots or EXTRA_halves defined,
# and adds it to the table that the back end holds.
macro(sprat_shader name extra)
  set(words ${spirv_folder}/${name}.${extra}.inc)
  add_custom_command(OUTPUT ${words} DEPFILE ${words}.d VERBATIM
    DEPENDS ${vulkan_folder}/shaders/${name}.comp
    COMMAND ${GLSLC} --target-env=vulkan1.2 -O -Werror -DEXTRA_${extra} -mfmt=num -MD -MF ${words}.d
      ${vulkan_folder}/shaders/${name}.comp -o ${words}
    COMMENT "Building ${name} for vulkan")
  list(APPEND spirv_files ${words})
  string(APPEND spirv_arrays
    "static const uint32_t ${name}_${extra}[] = {\n#include \"${name}.${extra}.inc\"\n};\n")
  string(APPEND spirv_entries "{\"${name}\", Extra::${extra}, ${name}_${extra}},\n")
endmacro()

file(GLOB shaders CONFIGURE_DEPENDS ${vulkan_folder}/shaders/*.comp)
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  sprat_shader(${name} none)
endforeach()
sprat_shader(integer_dots dots)
sprat_shader(tile_products halves)

file(CONFIGURE OUTPUT ${spirv_folder}/spirv.cpp @ONLY CONTENT [[
#include "sprat/backends/vulkan/runtime/spirv.h"
namespace sprat::gpu {
@spirv_arrays@
static const Spirv all[] = {
@spirv_entries@};
std::span<const Spirv> built_shaders() { return all; }
}
]])
set_source_files_properties(${spirv_folder}/spirv.cpp PROPERTIES
  OBJECT_DEPENDS "${spirv_files}" SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE vulkan_sources CONFIGURE_DEPENDS ${vulkan_folder}/*.cpp)
sprat_backend(vulkan ${vulkan_sources} ${spirv_folder}/spirv.cpp)
set_target_properties(backend_vulkan PROPERTIES ${unity})
target_compile_options(backend_vulkan PRIVATE -O1)
target_include_directories(backend_vulkan SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
target_link_libraries(backend_vulkan PRIVATE ${VULKAN_LIBRARY})
