#include "dataplane/base/assert.h"

#include <cstdio>
#include <cstdlib>

namespace switchyard {

void invariant_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "switchyard: %s:%d: broken invariant: %s\n", file, line, condition);
  std::abort();
}

}  // namespace switchyard
