// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

namespace switchyard {

class CommitQueue;
class Commits;
struct PersistenceModule;
class Receipts;
class Recovery;
class Runtime;
struct SessionStore;
class Snapshots;
class StateLog;

}  // namespace switchyard
