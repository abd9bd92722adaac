#include "dataplane/framing/websocket_upgrade.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>

#include "dataplane/base/base64.h"
#include "dataplane/base/taking.h"

namespace switchyard::framing {
namespace {

constexpr Bytes kMethod = "GET ";
constexpr Bytes kBadRequest = "400 Bad Request";
constexpr Bytes kUpgradeRequired = "426 Upgrade Required";

struct Request {
  bool has_host = false;
  bool upgrades = false;
  bool wants_websocket = false;
  Bytes version;
  Bytes key;
  Bytes subprotocol;
};

// Every error carries the headers that a 426 needs.
Upgrade refuse(Bytes status, const char* detail,
               RejectReason reason = RejectReason::websocket_request_bad) {
  return {0,
          fmt::format("HTTP/1.1 {}\r\nConnection: Upgrade, close\r\nUpgrade: websocket\r\n"
                      "Sec-WebSocket-Version: 13\r\nContent-Type: text/plain\r\n"
                      "Content-Length: {}\r\n\r\n{}\n",
                      status, Bytes(detail).size() + 1, detail),
          {reason, detail}};
}

bool same_word(Bytes one, Bytes other) {
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

Bytes trimmed(Bytes text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

void note_header(Request& request, Bytes name, Bytes value) {
  request.has_host |= same_word(name, "Host");
  if (same_word(name, "Sec-WebSocket-Version")) request.version = value;
  if (same_word(name, "Sec-WebSocket-Key")) request.key = value;
  while (!value.empty()) {
    const Bytes item = trimmed(take_until(value, ","));
    request.upgrades |= same_word(name, "Connection") && same_word(item, "Upgrade");
    request.wants_websocket |= same_word(name, "Upgrade") && same_word(item, "websocket");
    if (same_word(name, "Sec-WebSocket-Protocol") &&
        (item == "mqtt" || (item == "mqttv3.1" && request.subprotocol.empty())))
      request.subprotocol = item;
  }
}

bool is_key(Bytes key) { return key.size() == 24 && from_base64(key).value_or("").size() == 16; }

std::string accept_value(Bytes key) {
  const std::string salted = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  unsigned char digest[20] = {};
  EVP_Digest(salted.data(), salted.size(), digest, nullptr, EVP_sha1(), nullptr);
  return to_base64(bytes_of(digest));
}

}  // namespace

Upgrade read_upgrade(Bytes bytes) {
  if (!kMethod.starts_with(bytes.substr(0, kMethod.size())))
    return refuse(kBadRequest, "this listener takes MQTT over WebSocket, which begins with GET");
  const std::size_t end = bytes.substr(0, kLargestUpgradeRequest).find("\r\n\r\n");
  if (end == Bytes::npos) {
    if (bytes.size() < kLargestUpgradeRequest) return {};
    return refuse("431 Request Header Fields Too Large", "the request is larger than 16 KiB",
                  RejectReason::websocket_request_too_large);
  }

  Bytes lines = bytes.substr(0, end);
  if (!take_until(lines, "\r\n").ends_with(" HTTP/1.1"))
    return refuse(kBadRequest, "a WebSocket needs HTTP/1.1");
  Request request;
  while (!lines.empty()) {
    const Bytes line = take_until(lines, "\r\n");
    const std::size_t colon = line.find(':');
    if (colon == Bytes::npos) return refuse(kBadRequest, "a header line has no colon");
    note_header(request, line.substr(0, colon), trimmed(line.substr(colon + 1)));
  }
  if (!request.upgrades || !request.wants_websocket)
    return refuse(kUpgradeRequired, "this listener takes only MQTT over WebSocket");
  if (request.version != "13") return refuse(kUpgradeRequired, "Sec-WebSocket-Version must be 13");
  if (!request.has_host) return refuse(kBadRequest, "the request has no Host");
  if (!is_key(request.key))
    return refuse(kBadRequest, "Sec-WebSocket-Key must be 16 bytes in base64");
  // MQTT-6.0.0-3
  if (request.subprotocol.empty())
    return refuse(kBadRequest, "Sec-WebSocket-Protocol must offer mqtt or mqttv3.1");
  return {end + 4, fmt::format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                               "Connection: Upgrade\r\nSec-WebSocket-Accept: {}\r\n"
                               "Sec-WebSocket-Protocol: {}\r\n\r\n",
                               accept_value(request.key), request.subprotocol)};
}

}  // namespace switchyard::framing
