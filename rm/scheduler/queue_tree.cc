#include "rm/scheduler/queue_tree.h"

namespace heddle::rm {

QueueTree::QueueTree(double master_share) : master_share_(master_share) {
  root_.name = root_.path = "root";
  root_.children = {&leaf_};
  leaf_.name = "default";
  leaf_.path = "root.default";
  leaf_.account.parent = &root_.account;
}

Result<const Queue*> QueueTree::Find(std::string_view name) const {
  for (const Queue* queue : {&root_, &leaf_}) {
    if (name == queue->name || name == queue->path) return queue;
  }
  return Fail(Code::kNotFound, "queue '{}' does not exist", name);
}

Result<Queue*> QueueTree::FindLeaf(std::string_view name) {
  HEDDLE_ASSIGN(const Queue* queue, Find(name.empty() ? "default" : name));
  if (queue != &leaf_) return Invalid("queue '{}' is a parent; use a child", name);
  return &leaf_;
}

void QueueTree::Join(Tenant& tenant, Queue& queue) {
  Queue::User& user = queue.users[tenant.user];
  ++user.tenants;
  user.account.parent = &queue.account;
  user.account.ranked_by_first = true;
  tenant.queue = &queue;
  tenant.account.parent = &user.account;
}

void QueueTree::Leave(Tenant& tenant) {
  if (--tenant.queue->users[tenant.user].tenants == 0) tenant.queue->users.erase(tenant.user);
}

bool QueueTree::Admits(const Account& account, const AskClass& ask_class,
                       const Resource& total) const {
  // The first master always starts, or a small queue would never run anything.
  if (&account != &leaf_.account || !ask_class.for_masters || account.masters == 0) return true;
  return ask_class.need.FitsIn(Scale(total, master_share_) - account.used_by_masters);
}

}  // namespace heddle::rm
