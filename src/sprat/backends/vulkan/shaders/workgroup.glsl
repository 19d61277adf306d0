// Combines a value of every thread of a workgroup. All of them must make the call, and all get the
// same bits.

// Enough for subgroups of one thread.
shared float of_subgroups[most_threads];

void share_among_subgroups(float of_subgroup) {
  barrier();  // an earlier result may still be being read
  if (subgroupElect()) of_subgroups[gl_SubgroupID] = of_subgroup;
  barrier();
}

float group_sum(float value) {
  share_among_subgroups(subgroupAdd(value));
  float sum = 0;
  for (uint i = 0; i < gl_NumSubgroups; ++i) sum += of_subgroups[i];
  return sum;
}

// A NaN is passed over.
float group_max(float value) {
  share_among_subgroups(subgroupMax(isnan(value) ? -infinity : value));
  float largest = -infinity;
  for (uint i = 0; i < gl_NumSubgroups; ++i) largest = max(largest, of_subgroups[i]);
  return largest;
}
