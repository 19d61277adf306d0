#include "sprat/server/chat_page.h"

namespace sprat::server {

HttpResponse chat_page() { return {200, "sprat is serving; see /v1/models\n", "text/plain"}; }

}  // namespace sprat::server
