#include "dataplane/base/pool.h"

#include <utility>

#include "dataplane/base/assert.h"

namespace switchyard {

Pool::~Pool() {
  static_assert(class_of(kLargestCached) < std::tuple_size_v<decltype(free_)>);
  SWITCHYARD_ASSERT(used_ == 0);
  trim();
}

void Pool::trim() {
  for (FreeBlock*& head : free_) {
    while (head != nullptr) ::operator delete(std::exchange(head, head->next));
  }
  cached_ = 0;
}

}  // namespace switchyard
