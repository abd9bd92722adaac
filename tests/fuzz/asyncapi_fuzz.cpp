// YAML, AsyncAPI and events. Whatever is imported must come back the same from its own export.
#include "control/catalog/asyncapi_export.h"
#include "control/catalog/asyncapi_import.h"
#include "control/catalog/revision.h"

namespace switchyard {
namespace {

EventRevision imported_into(const EventSnapshot& snapshot, Bytes text) {
  AsyncApiDocument document(text);
  EventRevision revision(snapshot);
  revision.set(import_asyncapi(document, snapshot, {}, 1).events, OnBreak::refuse);
  return revision;
}

void check_document(const std::string& text) {
  std::shared_ptr<const EventSnapshot> snapshot;
  try {
    snapshot = imported_into(EventSnapshot(), text).snapshot();
  } catch (const Refusal&) {
    return;
  }
  const EventRevision again = imported_into(*snapshot, export_asyncapi(*snapshot, "1").dump());
  SWITCHYARD_ASSERT(again.difference().added.empty() && again.difference().changed.empty());
}

// Byte by byte, a fuzzer seldom finds a whole document. So the input also fills each place in
// these.
constexpr std::pair<Bytes, Bytes> kFrames[] = {
    {"", ""},
    {"asyncapi: 2.6.0\nchannels:\n  a/{b}: {", "}"},
    {"asyncapi: 2.6.0\nchannels:\n  a/{b}: {parameters: {b: {schema: {", "}}}}"},
    {"asyncapi: 3.0.0\nchannels:\n  c: {address: '", "'}"},
    {"asyncapi: 3.0.0\nchannels:\n  c: {address: 'a/{b}', ", "}"},
    {"asyncapi: 3.0.0\nchannels:\n  c: {address: a, messages: {m: {payload: {",
     "}}}}\ncomponents: {schemas: {s: {items: {$ref: '#/components/schemas/s'}}}}"},
};

}  // namespace
}  // namespace switchyard

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const switchyard::Bytes input(reinterpret_cast<const char*>(data), size);
  for (const auto& [before, after] : switchyard::kFrames)
    switchyard::check_document(std::string(before).append(input).append(after));
  return 0;
}
