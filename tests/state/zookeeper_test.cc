#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/config/keys.h"
#include "state/election.h"
#include "state/federation_store.h"
#include "state/zookeeper_store.h"
#include "tests/support/testing.h"
#include "tests/support/zookeeper_server.h"

namespace heddle::state {
namespace {

class InZooKeeper : public ::testing::Test {
 protected:
  std::unique_ptr<Store> Open() {
    return Must(OpenZooKeeperStore(session_, path_, [] { return false; }));
  }
  std::vector<std::string> Log() { return Must(session_->Children(path_ + "/log")); }

  Configuration config_ = ZooKeeperConfig();
  std::string path_ = config_.Find(keys::kStorePath.name)->value;
  std::shared_ptr<ZooKeeper> session_ = ConnectToZooKeeper(config_);
};

TEST_F(InZooKeeper, WhoeverOpensTheStoreFencesOffItsOwner) {
  const auto first = Open();
  Must(first->Commit({{"a", "1"}}));
  const auto second = Open();
  EXPECT_EQ(Refusal(first->Commit({{"a", "stale"}})).code, Code::kStandby);
  Must(second->Commit({{"b", "2"}}));
  EXPECT_EQ(Must(ReadZooKeeperStore(*session_, path_)), (Records{{"a", "1"}, {"b", "2"}}));
}

TEST_F(InZooKeeper, ACommitThatWasCutShortIsDroppedWhole) {
  Must(Open()->Commit({{"small", "1"}}));
  Must(Open()->Commit({{"large", std::string(2 << 20, 'x')}, {"small", "2"}}));
  Must(session_->Apply({{ZooKeeper::Operation::Kind::kDelete, path_ + "/log/" + Log().back()}}));
  Must(Open()->Commit({{"next", "3"}}));
  EXPECT_EQ(Must(Open()->Read("")), (Records{{"small", "1"}, {"next", "3"}}));
}

TEST_F(InZooKeeper, WithASecretTheStoreIsClosedToOthers) {
  config_.Set(keys::kZooKeeperSecret.name, "digest:heddle:right");
  const auto stranger = std::exchange(session_, ConnectToZooKeeper(config_));
  Must(Open()->Commit({{"a", "1"}}));
  EXPECT_THAT(Must(ReadZooKeeperStore(*ConnectToZooKeeper(config_), path_)), SizeIs(1));
  config_.Set(keys::kZooKeeperSecret.name, "digest:heddle:wrong");
  for (const auto& other : {stranger, ConnectToZooKeeper(config_)}) {
    EXPECT_THAT(Why(ReadZooKeeperStore(*other, path_)), HasSubstr("not authenticated"));
    EXPECT_FALSE(other->MakePath(path_ + "/log/forged"));
  }
  config_.Set(keys::kZooKeeperSecret.name, "hunter2");
  EXPECT_THAT(Why(ReadZooKeeperSettings(config_)),
              AllOf(HasSubstr("expected digest"), Not(HasSubstr("hunter2"))));
}

TEST_F(InZooKeeper, DamageIsNamed) {
  Must(Open()->Commit({{"a", "1"}}));
  Must(session_->Apply(
      {{ZooKeeper::Operation::Kind::kSet, path_ + "/log/" + Log().back(), "junk"}}));
  EXPECT_THAT(Why(ReadZooKeeperStore(*session_, path_)), HasSubstr("entry 1 of"));
}

TEST_F(InZooKeeper, TheLogStaysShort) {
  const auto store = Open();
  Records expected;
  for (int step = 0; step < 1200; ++step) {
    const Changes changes{{std::to_string(step % 7), std::to_string(step)},
                          {std::to_string((step + 3) % 7), std::nullopt}};
    Must(store->Commit(changes));
    ApplyTo(expected, changes);
  }
  EXPECT_LT(Log().size(), 600);
  EXPECT_EQ(Must(Open()->Read("")), expected);
}

TEST_F(InZooKeeper, OneLeadsAndTheNextFollowsWhenItResigns) {
  const auto until = [](const auto& condition) {
    while (!condition()) std::this_thread::sleep_for(1ms);
  };
  Election first(Must(ReadZooKeeperSettings(config_)), path_ + "/leader", "first");
  Election second(Must(ReadZooKeeperSettings(config_)), path_ + "/leader", "second");
  first.Stand();
  until([&] { return first.Leads(); });
  second.Stand();
  until([&] { return second.other() == "first"; });
  EXPECT_FALSE(second.Leads());
  first.Resign();
  until([&] { return second.Leads(); });
  EXPECT_FALSE(first.Leads());
}

TEST_F(InZooKeeper, ASubClusterIsNewUntilItsFirstHeartbeat) {
  using stored::SubCluster;
  const auto store = Must(FederationStore::Open(config_));
  const auto state = [&] { return Must(store->Read()).members(0).state(); };
  SubCluster member;
  member.set_id("../east");
  EXPECT_THAT(Why(store->Heartbeat(member)), HasSubstr("cannot heartbeat"));
  Must(store->Register(member));
  EXPECT_EQ(state(), SubCluster::SC_NEW);
  Must(store->Heartbeat(member));
  EXPECT_EQ(state(), SubCluster::SC_RUNNING);
  EXPECT_THAT(Why(store->Deregister(member.id(), SubCluster::SC_UNHEALTHY)),
              HasSubstr("not a final state"));
  Must(store->Deregister(member.id(), SubCluster::SC_LOST));
  EXPECT_EQ(state(), SubCluster::SC_LOST);
  Must(store->Heartbeat(member));
  EXPECT_EQ(state(), SubCluster::SC_RUNNING);
  member.set_id("west");
  EXPECT_THAT(Why(store->Register(member)), HasSubstr("ids would collide"));
}

TEST_F(InZooKeeper, TheFirstHomeAndTheLastValidPolicyStay) {
  const auto store = Must(FederationStore::Open(config_));
  const ApplicationId id{1700000000000, 1};
  EXPECT_THAT(Why(store->FindHome(id)), HasSubstr("does not exist"));
  EXPECT_EQ(Must(store->AddHome(id, "east")), "east");
  EXPECT_EQ(Must(store->AddHome(id, "west")), "east");
  Must(store->RemoveHome(id, "west"));
  EXPECT_EQ(Must(store->FindHome(id)), "east");

  stored::QueuePolicy policy;
  policy.set_queue("etl");
  policy.set_type("Home");
  Must(store->SetPolicy(policy));
  policy.set_type("WeightedHome");
  EXPECT_THAT(Why(store->SetPolicy(policy)), HasSubstr("Weight vector"));
  EXPECT_EQ(Must(store->Read()).policies(0).type(), "Home");
}

}  // namespace

}  // namespace heddle::state
