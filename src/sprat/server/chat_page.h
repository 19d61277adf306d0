#pragma once

#include "sprat/server/http/exchange.h"

namespace sprat::server {

/// The page at /, with all that it needs.
HttpResponse chat_page();

}  // namespace sprat::server
