#include "rm/services/reports.h"

#include "common/http/escape.h"
#include "common/rpc/codec.h"

namespace heddle::rm {
namespace {

const std::string& OrUnknown(const std::string& text) {
  static const std::string unknown = "N/A";
  return text.empty() ? unknown : text;
}

// Spark gives its address without a scheme.
std::string TrackingUrl(const Attempt& attempt) {
  const std::string& url = attempt.tracking_url;
  return url.empty() || url.find("://") != std::string::npos ? OrUnknown(url) : "http://" + url;
}

void WriteUsage(const Manager& manager, const Application& application,
                wire::ApplicationReport::Usage* out) {
  const ResourceTypes& types = manager.settings().types();
  Resource used;
  Resource seconds = application.resource_seconds;
  int64_t containers = 0;
  if (!application.ended()) {
    const Tenant& tenant = application.live->tenant;
    used = tenant.account.used;
    containers = tenant.account.containers;
    seconds = tenant.meter.Read(used, manager.timeline().now());
  }
  out->set_containers(static_cast<int32_t>(containers));
  out->set_reserved_containers(0);
  ToWire(used, types, out->mutable_used());
  ToWire(Resource(), types, out->mutable_reserved());
  ToWire(used, types, out->mutable_needed());
  out->set_memory_seconds(seconds.memory());
  out->set_vcore_seconds(seconds.vcores());
  for (size_t type = 0; type < types.size(); ++type) {
    wire::ApplicationReport::Usage::Seconds& entry = *out->add_seconds();
    entry.set_name(types[type].name);
    entry.set_value(seconds[type]);
  }
  const auto percent =
      static_cast<float>(100 * DominantShare(used, manager.scheduler().pool().total()));
  out->set_queue_percent(percent);
  out->set_cluster_percent(percent);
}

}  // namespace

void WriteApplication(const Manager& manager, const Application& application,
                      wire::ApplicationReport* out) {
  const Submission& submission = application.submission;
  const Attempt& attempt = application.attempt();
  ToWire(submission.id, out->mutable_id());
  out->set_user(submission.user);
  out->set_queue(submission.queue);
  out->set_name(submission.name);
  out->set_type(submission.type);
  for (const std::string& tag : submission.tags) out->add_tags(tag);
  out->set_unmanaged(submission.unmanaged);
  out->mutable_priority()->set_value(submission.priority);

  out->set_state(static_cast<wire::ApplicationState>(application.state));
  out->set_final_status(static_cast<wire::FinalStatus>(application.final_status));
  if (application.ended()) out->set_exit_code(application.exit_code);
  out->set_diagnostics(application.diagnostics);
  out->set_submit_ms(Millis(application.submitted));
  out->set_start_ms(Millis(application.submitted));
  out->set_launch_ms(Millis(application.launched));
  out->set_finish_ms(Millis(application.finished));
  out->set_progress(application.ended() ? 1 : application.live->session.progress);
  out->set_log_aggregation(wire::ApplicationReport::DISABLED);

  ToWire(application.attempt_id(), out->mutable_attempt());
  out->set_host(OrUnknown(attempt.host));
  out->set_port(attempt.port);
  out->set_tracking_url(TrackingUrl(attempt));
  out->set_original_tracking_url(OrUnknown(attempt.tracking_url));
  WriteUsage(manager, application, out->mutable_usage());
}

void WriteLogServers(const Manager& manager, const Application& application,
                     wire::ApplicationReport* out) {
  if (application.live != nullptr) {
    application.live->nodes.ForEach(
        [&](size_t node) { out->add_log_servers(manager.nodes()[node].node.http_address); });
  } else if (application.logs_anywhere) {
    for (const TrackedNode& tracked : manager.nodes().all()) {
      if (tracked.present()) out->add_log_servers(tracked.node.http_address);
    }
  } else {
    for (const std::string& server : application.log_servers) out->add_log_servers(server);
  }
}

void WriteAttempt(const ApplicationId& id, const Attempt& attempt, wire::AttemptReport* out) {
  ToWire(AttemptId{id, attempt.number}, out->mutable_id());
  out->set_host(OrUnknown(attempt.host));
  out->set_port(attempt.port);
  out->set_tracking_url(TrackingUrl(attempt));
  out->set_original_tracking_url(OrUnknown(attempt.tracking_url));
  out->set_diagnostics(attempt.diagnostics);
  out->set_state(static_cast<wire::AttemptState>(attempt.state));
  if (attempt.master) ToWire(*attempt.master, out->mutable_master());
  out->set_start_ms(Millis(attempt.started));
  out->set_finish_ms(Millis(attempt.finished));
}

void WriteContainer(const Container& container, const ResourceTypes& types,
                    wire::ContainerReport* out) {
  const Node& node = *container.node;
  ToWire(container.id, out->mutable_id());
  ToWire(*container.size, types, out->mutable_resource());
  ToWire(node.id, out->mutable_node());
  out->mutable_priority()->set_value(container.priority);
  out->set_created_ms(Millis(container.created));
  out->set_log_url(fmt::format("http://{}/node/containerlogs/{}/{}", node.http_address,
                               container.id, http::EscapeSegment(container.tenant->user)));
  out->set_state(wire::CONTAINER_RUNNING);
  out->set_node_http_address("http://" + node.http_address);
  out->set_execution_type(wire::GUARANTEED);
}

void WriteNode(const TrackedNode& tracked, const ResourceTypes& types, wire::NodeReport* out) {
  const Node& node = tracked.node;
  ToWire(node.id, out->mutable_id());
  out->set_http_address(node.http_address);
  out->set_rack(node.rack);
  ToWire(node.used, types, out->mutable_used());
  ToWire(node.capacity, types, out->mutable_capacity());
  out->set_containers(node.container_count);
  out->set_state(static_cast<wire::NodeState>(tracked.state));
  out->set_health_report(tracked.health_report);
  out->set_health_time(tracked.health_time_ms);
}

void WriteQueue(const Manager& manager, const Queue& queue, const wire::QueueRequest& request,
                wire::QueueReport* out) {
  out->set_name(queue.name);
  out->set_path(queue.path);
  out->set_capacity(1);
  out->set_maximum_capacity(1);
  out->set_current_capacity(
      static_cast<float>(DominantShare(queue.account.used, manager.scheduler().pool().total())));
  out->set_state(wire::QueueReport::RUNNING);
  if (request.with_applications()) {
    for (const auto& [id, application] : manager.applications().all()) {
      if (!application.ended()) WriteApplication(manager, application, out->add_applications());
    }
  }
  if (!request.with_children()) return;
  wire::QueueRequest below;
  below.set_with_children(request.recursive());
  below.set_recursive(request.recursive());
  for (const Queue* child : queue.children) WriteQueue(manager, *child, below, out->add_children());
}

void WriteProfiles(const ResourceSettings& resources, wire::ResourceProfiles* out) {
  for (const auto& [name, resource] : resources.profiles) {
    wire::ResourceProfiles::Profile& profile = *out->add_profiles();
    profile.set_name(name);
    ToWire(resource, resources.types, profile.mutable_resource());
  }
}

}  // namespace heddle::rm
