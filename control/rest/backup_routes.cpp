// The route that backs the broker up. A backup holds every secret, so even its state is for admins.
#include "control/rest/route.h"
#include "control/storage/backups.h"

namespace switchyard {
namespace {

HttpAnswer start_backup(const Call& call) {
  const Field body(call.body);
  body.allow_only({"path"});
  const std::string& path = body.at("path").short_text();
  const Json status = call.services.backups.start(path);
  call.audit("backup", path, "");
  return json_answer(status);
}

HttpAnswer get_backup(const Call& call) { return json_answer(call.services.backups.status()); }

}  // namespace

std::vector<ApiRoute> backup_routes() {
  // clang-format off
  return {
      {"POST", "/v1/backup", Role::admin, scope::kHere,
       "Start a backup into a folder on the broker's machine", start_backup, "Backup", {},
       "BackupRequest"},
      {"GET", "/v1/backup", Role::admin, scope::kHere, "How far the last backup has come",
       get_backup, "Backup"},
  };
  // clang-format on
}

}  // namespace switchyard
