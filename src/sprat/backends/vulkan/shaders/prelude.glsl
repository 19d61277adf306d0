// What every shader begins with. Its launcher gives it a uniform block of arguments, in which
// tensors are addresses. Nothing may depend on the size of a subgroup.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_shader_subgroup_arithmetic : require

// SignedZeroInfNanPreserve for 32 bits. Without it, a driver may assume that every float is finite.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);

layout(local_size_x_id = 0) in;
layout(std430) uniform;
layout(std430) buffer;

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Ints { int at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 2) buffer Shorts { uint16_t at[]; };
layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Chunks { uvec4 at[]; };
// For what one thread writes and another of its workgroup reads, after a full_barrier().
layout(buffer_reference, buffer_reference_align = 4) coherent buffer SharedFloats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) coherent buffer SharedInts { int at[]; };

// Of memory whose type is decided at run time. A function that gives an array also returns one of
// these, since older compilers make invalid code of a returned reference.
#define Address uint64_t
#define present(array) (Address(array) != 0)

layout(push_constant) uniform Launch {
  Ints finding;
  int first_group;
} launch;

const float infinity = 1.0 / 0.0;
const float not_a_number = 0.0 / 0.0;
const int largest_int = 0x7FFFFFFF;
const int most_threads = 256;

int thread_count() { return int(gl_WorkGroupSize.x); }
int thread_index() { return int(gl_LocalInvocationID.x); }
int group_index() { return launch.first_group + int(gl_WorkGroupID.x); }
// For launch_items(). It may lie beyond the last item.
int item_index() { return group_index() * thread_count() + thread_index(); }

int ceil_div(int count, int unit) { return (count + unit - 1) / unit; }

// Takes apart a number that counts through several sizes, the quickest first.
int take_digit(inout int number, int size) {
  const int digit = number % size;
  number /= size;
  return digit;
}

// Orders buffers too, and not only shared variables.
void full_barrier() {
  memoryBarrierBuffer();
  barrier();
}

// As gpu::Finding.
const int bad_row = 1, bad_slot = 2, bad_sequence = 3, bad_position = 4, bad_page = 5;
const int bad_expert = 6, bad_start = 7, bad_length = 8, bad_head = 9, bad_column = 10;
const int bad_target = 11;

// The host throws it when it next waits.
void report(int finding) { launch.finding.at[0] = finding; }

// Whether an index that a shader has read is in [0, count). If not, that is reported.
bool in_range(int index, int count, int finding) {
  if (index >= 0 && index < count) return true;
  report(finding);
  return false;
}
