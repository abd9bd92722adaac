#include "dataplane/routing/module.h"

#include "dataplane/persistence/module.h"
#include "dataplane/validation/module.h"

namespace switchyard {

RoutingModule::RoutingModule(Runtime& runtime, PersistenceModule& persistence,
                             ValidationModule& validating)
    : sampler(runtime), authors(runtime), policy(runtime, validating.validation, authors),
      router(runtime, persistence.receipts, forwarding, sampler, policy) {
  runtime.tasks.context.add(forwarding, sampler, policy, router);

  runtime.inbox.set_receiver<record::Publish>(router);
  runtime.hooks.add({.each_second = [this] { sampler.adapt(); }});
}

}  // namespace switchyard
