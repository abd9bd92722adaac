#include "dataplane/io/disk.h"

#include <cerrno>

namespace switchyard::io {

void perform(DiskJob& job, Folder& folder) {
  switch (job.kind) {
    case DiskJob::Kind::read: job.error = folder.read(job.file, job.offset, job.bytes); break;
    case DiskJob::Kind::write:
      job.error = folder.write(job.file, job.offset, {job.bytes.data(), job.bytes.size()});
      break;
    case DiskJob::Kind::remove:
      job.error = folder.remove(job.file);
      if (job.error == ENOENT) job.error = 0;
      break;
    case DiskJob::Kind::truncate: job.error = folder.truncate(job.file, job.offset); break;
  }
  if (job.error != 0) return;
  if (job.syncs) job.error = folder.sync(job.file);
  if (job.error == 0 && job.syncs_names) job.error = folder.sync_names();
  job.sync_failed = job.error != 0;
}

}  // namespace switchyard::io
