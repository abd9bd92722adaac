// Reads one HTTP request from a connection, and writes its answer. One thread.
#pragma once

#include "control/rest/channel.h"
#include "control/rest/http.h"

namespace switchyard {

// It must not throw.
using HttpHandler = std::function<HttpAnswer(const HttpRequest&)>;

// The connection is of no further use. So a body that was left unread is never taken for a request.
void exchange_once(Channel& channel, const HttpHandler& handler);

}  // namespace switchyard
