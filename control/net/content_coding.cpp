#include "control/net/content_coding.h"

#include <brotli/decode.h>
#include <zlib.h>

namespace switchyard::net {
namespace {

std::optional<std::string> from_zlib(std::string& body, std::size_t limit) {
  constexpr int kGzipOrZlibHeader = 32;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(body.data()),
                  .avail_in = static_cast<uInt>(body.size())};
  std::string text;
  int state = inflateInit2(&stream, kGzipOrZlibHeader + MAX_WBITS);
  for (Bytef block[16 * 1024]; state == Z_OK && text.size() <= limit;) {
    stream.next_out = block;
    stream.avail_out = sizeof block;
    state = inflate(&stream, Z_NO_FLUSH);
    text.append(reinterpret_cast<const char*>(block), sizeof block - stream.avail_out);
  }
  inflateEnd(&stream);
  if (text.size() <= limit && (state != Z_STREAM_END || stream.avail_in != 0)) return {};
  return text;
}

std::optional<std::string> from_brotli(const std::string& body, std::size_t limit) {
  BrotliDecoderState* const decoder = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
  const auto* next = reinterpret_cast<const std::uint8_t*>(body.data());
  std::size_t left = body.size();
  std::string text;
  BrotliDecoderResult state = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
  while (state == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && text.size() <= limit) {
    std::uint8_t block[16 * 1024];
    std::uint8_t* end = block;
    std::size_t room = sizeof block;
    state = BrotliDecoderDecompressStream(decoder, &left, &next, &room, &end, nullptr);
    text.append(reinterpret_cast<const char*>(block), sizeof block - room);
  }
  BrotliDecoderDestroyInstance(decoder);
  if (text.size() <= limit && (state != BROTLI_DECODER_RESULT_SUCCESS || left != 0)) return {};
  return text;
}

}  // namespace

std::optional<std::string> decompress(std::string_view coding, std::string body,
                                      std::size_t limit) {
  if (coding == "gzip" || coding == "deflate") return from_zlib(body, limit);
  if (coding == "br") return from_brotli(body, limit);
  return body;
}

}  // namespace switchyard::net
