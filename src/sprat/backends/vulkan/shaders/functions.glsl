// Functions that GLSL lacks, or of which Vulkan promises too few digits.

// A NaN stays one.
float limited(float x, float limit) { return x < -limit ? -limit : x > limit ? limit : x; }

float sigmoid(float x) { return 1 / (1 + exp(-x)); }

// log(1 + x) for x in [0, 1], as twice the inverse hyperbolic tangent of x / (2 + x).
float log_of_one_plus(float x) {
  const float ratio = x / (2 + x);
  float series = 0;
  [[unroll]] for (int power = 15; power > 0; power -= 2) {
    series = series * ratio * ratio + 1.0 / power;
  }
  return 2 * ratio * series;
}

float softplus(float x) { return max(x, 0) + log_of_one_plus(exp(-abs(x))); }

// Some drivers' own overflows, and all lose their digits near 0.
float hyperbolic_tangent(float x) {
  const float square = x * x;
  if (square >= 1) return sign(x) * (1 - 2 / (1 + exp(2 * abs(x))));
  float fraction = 11;  // Lambert's
  [[unroll]] for (int odd = 9; odd > 0; odd -= 2) fraction = odd + square / fraction;
  return x / fraction;
}

float normal_density(float x) { return 0.3989422804 * exp(-x * x / 2); }

// The share of the normal distribution that lies below x, within 1e-7, by Hastings's formula.
float normal_share(float x) {
  const float t = 1 / (1 + 0.2316419 * abs(x));
  const float late_terms = 1.781477937 + t * (-1.821255978 + t * 1.330274429);
  const float tail = normal_density(x) * t * (0.319381530 + t * (-0.356563782 + t * late_terms));
  return x < 0 ? tail : 1 - tail;
}
