#include "state/zookeeper.h"

#define THREADED  // It declares the calls that block.
#include <zookeeper/zookeeper.h>

#include "common/config/keys.h"
#include "common/config/settings_reader.h"
#include "common/files.h"
#include "common/text.h"

namespace heddle::state {
namespace {

constexpr int kFirstBuffer = 4096;
constexpr std::string_view kDigestPrefix = "digest:";

Result<> FromZooKeeper(int status, const std::string& path) {
  if (status == ZOK) return {};
  Code code = Code::kSystem;
  if (status == ZCONNECTIONLOSS || status == ZOPERATIONTIMEOUT || status == ZSESSIONMOVED)
    code = Code::kUnavailable;
  if (status == ZSESSIONEXPIRED || status == ZINVALIDSTATE || status == ZCLOSING ||
      status == ZBADVERSION)
    code = Code::kStandby;
  if (status == ZNONODE) code = Code::kNotFound;
  if (status == ZNODEEXISTS) code = Code::kInvalid;
  return Fail(code, "ZooKeeper, at {}: {}", path, zerror(status));
}

}  // namespace

Result<ZooKeeperSettings> ReadZooKeeperSettings(const Configuration& config) {
  SettingsReader read(config);
  ZooKeeperSettings settings{fmt::format("{}", fmt::join(read.List(keys::kZooKeeper), ",")),
                             read.Milliseconds(keys::kZooKeeperTimeout),
                             static_cast<size_t>(read.Integer(keys::kMaxZnode))};
  if (settings.servers.empty())
    read.Refuse(keys::kZooKeeper.name, "failover and federation need ZooKeeper's servers here");
  std::string secret = read.Text(keys::kZooKeeperSecret);
  if (secret.starts_with('@'))
    secret = Trim(
        read.Accept(keys::kZooKeeperSecret.name, ReadText(config.directory() / secret.substr(1)))
            .value_or(""));
  if (secret.starts_with(kDigestPrefix) &&
      secret.find(':', kDigestPrefix.size()) != std::string::npos) {
    settings.login = secret.substr(kDigestPrefix.size());
  } else if (!read.Text(keys::kZooKeeperSecret).empty()) {
    read.Refuse(keys::kZooKeeperSecret.name, "expected digest:USER:PASSWORD");
  }
  return read.Finish(settings);
}

struct ZooKeeper::Handle {
  zhandle_t* session;
  const ACL_vector* acl;
};

Result<std::shared_ptr<ZooKeeper>> ZooKeeper::Connect(const ZooKeeperSettings& settings,
                                                      Duration patience) {
  static std::once_flag quietened;
  std::call_once(quietened, [] { zoo_set_debug_level(static_cast<ZooLogLevel>(0)); });
  auto zookeeper = std::make_shared<ZooKeeper>();
  zookeeper->max_request_ = settings.max_request;
  const auto on_event = [](zhandle_t*, int, int, const char*, void* context) {
    static_cast<ZooKeeper*>(context)->Wake();
  };
  zhandle_t* session =
      zookeeper_init(settings.servers.c_str(), on_event, static_cast<int>(settings.timeout.count()),
                     nullptr, zookeeper.get(), 0);
  const std::string& login = settings.login;
  if (session != nullptr) {
    zookeeper->handle_ = std::make_unique<Handle>(
        session, login.empty() ? &ZOO_OPEN_ACL_UNSAFE : &ZOO_CREATOR_ALL_ACL);
    if (!login.empty())
      zoo_add_auth(session, "digest", login.data(), static_cast<int>(login.size()), nullptr,
                   nullptr);
  }
  for (const Time end = SteadyTime() + patience; session != nullptr && SteadyTime() < end;
       zookeeper->AwaitEvent(end - SteadyTime())) {
    if (zoo_state(session) == ZOO_CONNECTED_STATE) return zookeeper;
  }
  return Fail(Code::kUnavailable, "cannot reach ZooKeeper at {}", settings.servers);
}

ZooKeeper::~ZooKeeper() {
  if (handle_ != nullptr) zookeeper_close(handle_->session);
}

Result<ZooKeeper::Node> ZooKeeper::Get(const std::string& path, bool watch) {
  Stat status{};
  for (std::string data(kFirstBuffer, '\0');; data.resize(status.dataLength)) {
    auto length = static_cast<int>(data.size());
    HEDDLE_TRY(FromZooKeeper(
        zoo_get(handle_->session, path.c_str(), watch ? 1 : 0, data.data(), &length, &status),
        path));
    if (status.dataLength > std::ssize(data)) continue;
    data.resize(status.dataLength);
    return Node{std::move(data), status.version,
                status.ephemeralOwner == zoo_client_id(handle_->session)->client_id};
  }
}

Result<std::vector<std::string>> ZooKeeper::Children(const std::string& path) {
  String_vector found{};
  HEDDLE_TRY(FromZooKeeper(zoo_get_children(handle_->session, path.c_str(), 0, &found), path));
  std::vector<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  std::ranges::sort(names);
  return names;
}

Result<int32_t> ZooKeeper::Apply(const std::vector<Operation>& operations) {
  using Kind = Operation::Kind;
  std::vector<zoo_op_t> calls(operations.size());
  Stat status{};
  for (size_t index = 0; index < calls.size(); ++index) {
    const auto& [kind, path, data, version] = operations[index];
    const char* bytes = data.data();
    const auto length = static_cast<int>(data.size());
    if (kind == Kind::kCheck) {
      zoo_check_op_init(&calls[index], path.c_str(), version);
    } else if (kind == Kind::kDelete) {
      zoo_delete_op_init(&calls[index], path.c_str(), version);
    } else if (kind == Kind::kSet) {
      zoo_set_op_init(&calls[index], path.c_str(), bytes, length, version, &status);
    } else {
      zoo_create_op_init(&calls[index], path.c_str(), bytes, length, handle_->acl,
                         kind == Kind::kCreate ? ZOO_PERSISTENT : ZOO_EPHEMERAL, nullptr, 0);
    }
  }
  std::vector<zoo_op_result_t> results(calls.size());
  HEDDLE_TRY(FromZooKeeper(
      zoo_multi(handle_->session, static_cast<int>(calls.size()), calls.data(), results.data()),
      operations.back().path));
  return status.version;
}

Result<> ZooKeeper::MakePath(const std::string& path) {
  Result<int32_t> made = Apply({{Operation::Kind::kCreate, path}});
  if (const size_t slash = path.rfind('/');
      !made && made.error().code == Code::kNotFound && slash > 0) {
    HEDDLE_TRY(MakePath(path.substr(0, slash)));
    made = Apply({{Operation::Kind::kCreate, path}});
  }
  return made || made.error().code == Code::kInvalid ? Result<>() : Failure(made.error());
}

void ZooKeeper::AwaitEvent(Duration longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [this] { return std::exchange(event_, false); });
}

void ZooKeeper::Wake() {
  const std::scoped_lock lock(mutex_);
  event_ = true;
  changed_.notify_all();
}

bool ZooKeeper::ended() const { return is_unrecoverable(handle_->session) != ZOK; }

Duration ZooKeeper::timeout() const { return Duration(zoo_recv_timeout(handle_->session)); }

}  // namespace heddle::state
