#pragma once

#include <functional>
#include <sycl/sycl.hpp>

namespace sprat::gpu {

using SyclLaunch = std::function<void(sycl::handler&)>;

/// Runs a launch, or keeps it if the stream is recording.
void submit_to(void* stream, SyclLaunch launch);

}  // namespace sprat::gpu
