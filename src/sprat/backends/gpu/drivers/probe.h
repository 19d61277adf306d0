#pragma once

namespace sprat::gpu {

/// What the kernels that the current card would run were compiled for, such as 90. It may be older
/// than the card, and is 0 if none fits.
int kernel_architecture();

}  // namespace sprat::gpu
