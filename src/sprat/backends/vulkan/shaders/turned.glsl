// Element i of the head that starts at `head`, under RoPE. `rotations` holds each token's cosines
// and then its sines, and a `direction` of -1 turns the other way.
float turned(Floats x, int head, int i, Floats rotations, int token, int pairs, float direction) {
  if (i >= 2 * pairs) return x.at[head + i];
  const int cosine = token * 2 * pairs + i % pairs;
  const float partner = i < pairs ? -x.at[head + i + pairs] : x.at[head + i - pairs];
  return x.at[head + i] * rotations.at[cosine] + direction * partner * rotations.at[cosine + pairs];
}
