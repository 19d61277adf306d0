#include "sprat/server/http/workers.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace sprat::server {

struct Workers::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

Workers::Workers(int count) : pool_(std::make_unique<Pool>(count)) {}

Workers::~Workers() { pool_->join(); }

void Workers::post(std::function<void()> work) { boost::asio::post(*pool_, std::move(work)); }

}  // namespace sprat::server
