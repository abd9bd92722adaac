#include "dataplane/api/feeds.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

void LoginFeed::answer(const Login& login, bool is_correct) {
  fabric_.post(login.ticket.shard,
               [connection = login.ticket.connection, is_correct](Logins& logins) {
                 logins.receive_answer(connection, is_correct);
                 return Progress::done;
               });
}

}  // namespace switchyard
