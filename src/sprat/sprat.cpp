#include "sprat/sprat.h"

namespace sprat {

const char* version() { return SPRAT_VERSION; }

}  // namespace sprat
