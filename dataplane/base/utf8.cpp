#include "dataplane/base/utf8.h"

#include <simdjson.h>

namespace switchyard {

bool is_utf8(Bytes text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace switchyard
