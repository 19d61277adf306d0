// A counting sort of choices by expert. Many are first tallied in parts.

layout(binding = 0) uniform Arguments {
  Address x;
  Ints experts;
  Address rows;
  Ints starts;
  Ints places;
  Ints tallies;  // [expert_count, parts], or absent
  int type;
  int width;
  int expert_count;
  int choices;
  int each;
  int parts;
  int part_size;
};

int expert_of(int choice) {
  const int expert = experts.at[choice];
  return in_range(expert, expert_count, bad_expert) ? expert : 0;
}
