#include "rm/services/records.h"

#include <fmt/format.h>

#include "common/config/keys.h"
#include "common/rpc/codec.h"
#include "common/rpc/frames.h"
#include "common/rpc/gang_codec.h"
#include "proto/heddle/records.pb.h"
#include "rm/services/requests.h"

namespace heddle::rm {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::string_view kEpochRecord = "epoch";
constexpr std::string_view kKeysRecord = "keys";
constexpr std::string_view kLabelsRecord = "labels";
constexpr std::string_view kApplicationPrefix = "app/";
constexpr std::string_view kNodePrefix = "node/";
constexpr std::string_view kQueuePrefix = "queue/";
constexpr std::string_view kGroupPrefix = "group/";
constexpr std::string_view kEnvironmentPrefix = "environment/";
constexpr std::string_view kNotePrefix = "note/";
constexpr std::string_view kKnownNodePrefix = "known/";
constexpr int64_t kEpochSpacing = 1000;

Result<> Open(std::string_view record, rpc::Message& into) {
  HEDDLE_ASSIGN(const std::string_view bytes, state::Unseal(record));
  if (!rpc::Parse(bytes, into)) return Invalid("it cannot be parsed");
  return {};
}

// Leaves `into` empty if there is no such record.
Result<> ReadOne(state::Store& store, std::string_view key, rpc::Message& into) {
  HEDDLE_ASSIGN(const state::Records found, store.Read(key));
  if (found.empty()) return {};
  return Open(found.begin()->second, into)
      .In(fmt::format("the stored record '{}' is damaged", key));
}

void EncodeAttempt(const Attempt& attempt, stored::Attempt& out) {
  out.set_number(attempt.number);
  out.set_state(static_cast<wire::AttemptState>(attempt.state));
  out.set_start_ms(Millis(attempt.started));
  out.set_finish_ms(Millis(attempt.finished));
  if (attempt.master) {
    ToWire(*attempt.master, out.mutable_master());
    ToWire(attempt.master_node, out.mutable_master_node());
  }
  out.set_host(attempt.host);
  out.set_port(attempt.port);
  out.set_tracking_url(attempt.tracking_url);
  out.set_diagnostics(attempt.diagnostics);
}

Attempt DecodeAttempt(const stored::Attempt& attempt) {
  return {.number = attempt.number(),
          .state = static_cast<AttemptState>(attempt.state()),
          .started = FromMillis(attempt.start_ms()),
          .finished = FromMillis(attempt.finish_ms()),
          .master = attempt.has_master() ? std::optional(FromWire(attempt.master())) : std::nullopt,
          .master_node = FromWire(attempt.master_node()),
          .host = attempt.host(),
          .port = attempt.port(),
          .tracking_url = attempt.tracking_url(),
          .diagnostics = attempt.diagnostics()};
}

void EncodeProgress(const GangProgress& progress, stored::GangProgress& out) {
  out.set_started(progress.started);
  ToWire(progress.settled, out.mutable_settled());
  for (const ContainerId& id : progress.counted) ToWire(id, out.add_counted());
}

GangProgress DecodeProgress(const stored::GangProgress& message) {
  GangProgress progress{message.started(), FromWire(message.settled())};
  for (const wire::ContainerId& id : message.counted()) progress.counted.push_back(FromWire(id));
  return progress;
}

// A master without its notes would run finished tasks again, so they are a part of its application.
Result<> ReadNotes(const state::Records& notes, ApplicationRecord& record) {
  const std::string prefix = fmt::format("{}{}/", kNotePrefix, record.id());
  for (auto note = notes.lower_bound(prefix);
       note != notes.end() && note->first.starts_with(prefix); ++note) {
    HEDDLE_ASSIGN(record.notes[note->first.substr(prefix.size())],
                  state::Unseal(note->second).In(note->first));
  }
  return {};
}

Result<ApplicationRecord> DecodeApplication(std::string_view bytes, const state::Records& notes,
                                            const ResourceTypes& types) {
  stored::Application message;
  HEDDLE_TRY(Open(bytes, message));
  if (message.attempts().empty()) return Invalid("it has no attempt");
  ApplicationRecord record;
  // A type that is no longer declared is dropped: that is no reason to lose the application.
  HEDDLE_ASSIGN(record.submission,
                ReadSubmission(message.submission(), message.user(), types, Undeclared::kDrop));
  record.submission.master_context = message.master_context();
  record.state = static_cast<ApplicationState>(message.state());
  record.final_status = static_cast<FinalStatus>(message.final_status());
  record.exit_code = message.exit_code();
  record.diagnostics = message.diagnostics();
  record.submitted = FromMillis(message.submit_ms());
  if (message.has_deadline_ms()) record.deadline = FromMillis(message.deadline_ms());
  record.launched = FromMillis(message.launch_ms());
  record.finished = FromMillis(message.finish_ms());
  for (const stored::Attempt& attempt : message.attempts())
    record.attempts.push_back(DecodeAttempt(attempt));
  for (const int64_t failure : message.failures_ms())
    record.failures.push_back(FromMillis(failure));
  record.resource_seconds =
      FromWire(message.resource_seconds(), types).value_or(ResourceSpec()).amounts;
  record.resource_seconds.Set(kVcores, message.vcore_seconds());
  record.log_servers = {message.log_servers().begin(), message.log_servers().end()};
  record.logs_anywhere = message.logs_anywhere();
  record.foreign_log_servers = {message.foreign_log_servers().begin(),
                                message.foreign_log_servers().end()};
  record.gang = DecodeProgress(message.gang());
  HEDDLE_TRY(ReadNotes(notes, record));
  return record;
}

void EncodeRing(const KeyRing& ring, stored::KeyRing& out) {
  out.set_signing_id(ring.signing_id);
  for (const auto& [key, created] : ring.entries) {
    stored::KeyRing::Key& entry = *out.add_keys();
    entry.set_id(key.id);
    entry.set_secret(key.secret);
    entry.set_created_ms(Millis(created));
  }
}

KeyRing DecodeRing(const stored::KeyRing& message) {
  KeyRing ring{.entries = {}, .signing_id = message.signing_id()};
  for (const stored::KeyRing::Key& key : message.keys()) {
    ring.entries.push_back({{key.id(), key.secret()}, FromMillis(key.created_ms())});
  }
  return ring;
}

// Calls `take` with the rest of each key that starts with `prefix`, and its message.
template <typename Message, typename Take>
Result<> ReadEach(state::Store& store, std::string_view prefix, const Take& take) {
  HEDDLE_ASSIGN(const state::Records records, store.Read(prefix));
  for (const auto& [key, bytes] : records) {
    Message message;
    HEDDLE_TRY(Open(bytes, message).In(fmt::format("the stored record '{}' is damaged", key)));
    take(key.substr(prefix.size()), message);
  }
  return {};
}

Result<> ReadGroupsAndEnvironments(state::Store& store, const ResourceTypes& types,
                                   Recovered& into) {
  HEDDLE_TRY(ReadEach<stored::Group>(
      store, kGroupPrefix, [&](const std::string& name, const stored::Group& message) {
        GroupRecord& group = into.groups.emplace_back(
            GroupRecord{name, {}, message.owner(), DecodeProgress(message.progress())});
        if (const Result<GroupSpec> spec = FromWire(message.spec(), types);
            spec && message.has_spec())
          group.spec = *spec;
      }));
  return ReadEach<stored::Environment>(
      store, kEnvironmentPrefix, [&](const std::string& name, const stored::Environment& message) {
        into.environments[name] = {message.owner(), message.description()};
      });
}

Result<> ReadOperatorsChanges(state::Store& store, const Settings& settings, Recovered& into) {
  stored::Labels labels;
  HEDDLE_TRY(ReadOne(store, kLabelsRecord, labels));
  for (const wire::Label& label : labels.labels())
    into.rulebook.labels[label.name()] = label.exclusive();
  HEDDLE_TRY(ReadEach<stored::NodeRules>(
      store, kNodePrefix, [&](const std::string& node, const stored::NodeRules& message) {
        NodeRules& rules = into.rulebook.rules[node];
        if (message.has_label()) rules.label = message.label();
        rules.attributes = FromWire(message.attributes());
        if (const auto size = FromWire(message.capacity(), settings.types());
            size && message.has_capacity())
          rules.capacity = size->amounts;
        rules.leaving = message.leaving() && !settings.hosts.Admits(node);
        rules.draining = message.draining() && rules.leaving == message.leaving();
        if (message.has_drain_deadline_ms())
          rules.drain_deadline = FromMillis(message.drain_deadline_ms());
      }));
  HEDDLE_TRY(ReadEach<stored::QueueEdit>(
      store, kQueuePrefix, [&](const std::string& queue, const stored::QueueEdit& message) {
        into.queue_edits[queue] = {message.created(), message.deleted(),
                                   FromWire(message.settings())};
      }));
  HEDDLE_ASSIGN(into.plan, ApplyEdits(settings.queues, into.queue_edits, settings.types())
                               .In("the queue file clashes with what `heddle queue` has set; "
                                   "restore the file, and undo that first"));
  return {};
}

}  // namespace

std::string RecordKey(const ApplicationId& id) {
  return fmt::format("{}{}", kApplicationPrefix, id);
}

void RecordWriter::Store(const ApplicationRecord& record) {
  stored::Application message;
  if (record.deadline) message.set_deadline_ms(Millis(*record.deadline));
  WriteSubmission(record.submission, types(), *message.mutable_submission());
  message.set_master_context(record.submission.master_context);
  message.set_user(record.submission.user);
  message.set_state(static_cast<wire::ApplicationState>(record.state));
  message.set_final_status(static_cast<wire::FinalStatus>(record.final_status));
  message.set_exit_code(record.exit_code);
  message.set_diagnostics(record.diagnostics);
  message.set_submit_ms(Millis(record.submitted));
  message.set_launch_ms(Millis(record.launched));
  message.set_finish_ms(Millis(record.finished));
  for (const Attempt& attempt : record.attempts) EncodeAttempt(attempt, *message.add_attempts());
  for (const Time failure : record.failures) message.add_failures_ms(Millis(failure));
  ToWire(record.resource_seconds, types(), message.mutable_resource_seconds());
  message.set_vcore_seconds(record.resource_seconds.vcores());
  for (const std::string& server : record.log_servers) message.add_log_servers(server);
  message.set_logs_anywhere(record.logs_anywhere);
  for (const std::string& server : record.foreign_log_servers)
    message.add_foreign_log_servers(server);
  if (record.gang.started || !record.gang.settled.empty())
    EncodeProgress(record.gang, *message.mutable_gang());
  Write(RecordKey(record.id()), state::Seal(message.SerializeAsString()));
}

void RecordWriter::Store(const Labels& labels) {
  stored::Labels message;
  for (const auto& [name, exclusive] : labels) {
    wire::Label& label = *message.add_labels();
    label.set_name(name);
    label.set_exclusive(exclusive);
  }
  Write(std::string(kLabelsRecord), state::Seal(message.SerializeAsString()));
}

void RecordWriter::Store(const std::string& node, const NodeRules* rules) {
  std::optional<std::string> value;
  if (rules != nullptr) {
    stored::NodeRules message;
    if (rules->label) message.set_label(*rules->label);
    ToWire(rules->attributes, message.mutable_attributes());
    if (rules->capacity) ToWire(*rules->capacity, types(), message.mutable_capacity());
    message.set_draining(rules->draining);
    if (rules->drain_deadline) message.set_drain_deadline_ms(Millis(*rules->drain_deadline));
    message.set_leaving(rules->leaving);
    value = state::Seal(message.SerializeAsString());
  }
  Write(fmt::format("{}{}", kNodePrefix, node), std::move(value));
}

void RecordWriter::Store(const std::string& queue, const QueueEdit* edit) {
  std::optional<std::string> value;
  if (edit != nullptr) {
    stored::QueueEdit message;
    message.set_created(edit->created);
    message.set_deleted(edit->deleted);
    ToWire(edit->settings, message.mutable_settings());
    value = state::Seal(message.SerializeAsString());
  }
  Write(fmt::format("{}{}", kQueuePrefix, queue), std::move(value));
}

void RecordWriter::Store(const std::string& name, const GroupRecord* group) {
  std::optional<std::string> value;
  if (group != nullptr) {
    stored::Group message;
    if (group->spec) ToWire(*group->spec, types(), message.mutable_spec());
    message.set_owner(group->owner);
    EncodeProgress(group->progress, *message.mutable_progress());
    value = state::Seal(message.SerializeAsString());
  }
  Write(fmt::format("{}{}", kGroupPrefix, name), std::move(value));
}

void RecordWriter::Store(const std::string& name, const EnvironmentRecord* environment) {
  std::optional<std::string> value;
  if (environment != nullptr) {
    stored::Environment message;
    message.set_owner(environment->owner);
    message.set_description(environment->description);
    value = state::Seal(message.SerializeAsString());
  }
  Write(fmt::format("{}{}", kEnvironmentPrefix, name), std::move(value));
}

void RecordWriter::StoreNote(const ApplicationId& id, const std::string& key,
                             const std::string* value) {
  Write(fmt::format("{}{}/{}", kNotePrefix, id, key),
        value == nullptr ? std::nullopt : std::optional(state::Seal(*value)));
}

void RecordWriter::StoreKnown(const NodeId& node, bool known) {
  wire::NodeId message;
  ToWire(node, &message);
  Write(fmt::format("{}{}", kKnownNodePrefix, node),
        known ? std::optional(state::Seal(message.SerializeAsString())) : std::nullopt);
}

void RecordWriter::Store(const Keys& keys) {
  stored::Keys message;
  EncodeRing(keys.master, *message.mutable_master());
  EncodeRing(keys.node, *message.mutable_node());
  EncodeRing(keys.container, *message.mutable_container());
  Write(std::string(kKeysRecord), state::Seal(message.SerializeAsString()));
}

Result<Recovery> Recover(state::Store& store, const Settings& settings, Time now,
                         bool skip_damaged) {
  HEDDLE_TRY(state::CheckFormat(store, "heddle-rm", kFormatVersion).In("cannot use the store"));
  Recovery recovery;
  stored::Keys keys;
  HEDDLE_TRY(ReadOne(store, kKeysRecord, keys));
  recovery.state.keys = {DecodeRing(keys.master()), DecodeRing(keys.node()),
                         DecodeRing(keys.container())};

  HEDDLE_ASSIGN(const state::Records applications, store.Read(kApplicationPrefix));
  HEDDLE_ASSIGN(const state::Records notes, store.Read(kNotePrefix));
  for (const auto& [key, bytes] : applications) {
    if (Result<ApplicationRecord> record = DecodeApplication(bytes, notes, settings.types())) {
      recovery.state.applications.push_back(std::move(*record));
    } else {
      recovery.damaged.push_back(
          fmt::format("the stored record '{}' is damaged: {}", key, record.error().message));
    }
  }
  if (!recovery.damaged.empty() && !skip_damaged) {
    return Invalid("{}\nTo start without such applications, set {}=true",
                   fmt::join(recovery.damaged, "\n"), keys::kSkipDamaged.name);
  }

  HEDDLE_TRY(ReadOperatorsChanges(store, settings, recovery.state));
  HEDDLE_TRY(ReadGroupsAndEnvironments(store, settings.types(), recovery.state));

  HEDDLE_TRY(ReadEach<wire::NodeId>(store, kKnownNodePrefix,
                                    [&](const std::string& /*name*/, const wire::NodeId& node) {
                                      recovery.state.nodes.insert(FromWire(node));
                                    }));

  stored::Epoch epoch;
  HEDDLE_TRY(ReadOne(store, kEpochRecord, epoch));
  epoch.set_number(std::max(epoch.has_number() ? epoch.number() + 1 : 0, settings.first_epoch));
  // Application ids hold the timestamp, so it must grow even if the clock has been set back.
  epoch.set_cluster_timestamp(std::max(Millis(now), epoch.cluster_timestamp() + 1));
  // Nor may two sub-clusters have the same one.
  while (settings.federated && epoch.cluster_timestamp() % kEpochSpacing !=
                                   settings.first_epoch / kEpochSpacing % kEpochSpacing) {
    epoch.set_cluster_timestamp(epoch.cluster_timestamp() + 1);
  }
  HEDDLE_TRY(store.Commit({{std::string(kEpochRecord), state::Seal(epoch.SerializeAsString())}}));
  recovery.state.incarnation = {epoch.number(), epoch.cluster_timestamp()};
  return recovery;
}

}  // namespace heddle::rm
