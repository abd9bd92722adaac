// The input is a named subscription's stored cursor, and also a frame of dead letters. What is read
// must be written back so that it reads the same.
#include "dataplane/stream/cursor.h"
#include "dataplane/stream/dead_letter_log.h"

namespace switchyard::stream {
namespace {

void check_stored_forms(Bytes input) {
  if (Result<Cursor> cursor = Cursor::decode(input)) {
    const std::string written = cursor->encode();
    SWITCHYARD_ASSERT(Cursor::decode(written)->encode() == written);
  }
  Bytes rest = input;
  for (DeadLetterEntry letter; letter.take_from(rest); input = rest) {
    std::string written(letter.size(), '\0');
    letter.put_at(written.data());
    SWITCHYARD_ASSERT(input.starts_with(written));
    copy_of(letter.message);
  }
}

}  // namespace
}  // namespace switchyard::stream

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  switchyard::stream::check_stored_forms({reinterpret_cast<const char*>(data), size});
  return 0;
}
