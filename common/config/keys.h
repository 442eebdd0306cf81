#pragma once

#include "common/config/key.h"

// Every key with a fixed name that Heddle honours.
namespace heddle::keys {

using enum Key::Kind;
inline constexpr Key::Range kAnyCount{0};
inline constexpr Key::Range kPositive{1};
inline constexpr Key::Range kCountOrNone{-1};
inline constexpr Key::Range kInt32{1, INT32_MAX};

// clang-format off

// Every program.
inline const Key kTmpDir{"hadoop.tmp.dir", kText, "/tmp/hadoop-${user.name}",
    "The base of the default folders. Set it to a place that outlives a reboot."};
inline const Key kAuthentication{"hadoop.security.authentication", kText, "simple",
    "A daemon refuses to start with any other value."};
inline const Key kTrustNetwork{"heddle.security.trust-network", kBoolean, "false",
    "Lets daemons listen beyond loopback. Whoever reaches them can then run commands."};
inline const Key kMaxFrame{"ipc.maximum.data.length", Key::Range{65536, 1 << 30}, "16777216",
    "The largest RPC request, in bytes."};
inline const Key kConnectWait{"yarn.resourcemanager.connect.max-wait.ms", kCountOrNone, "900000",
    "How long masters keep trying to reach the resource manager; -1 is forever."};
inline const Key kHighAvailability{"yarn.resourcemanager.ha.enabled", kBoolean, "false",
    "Makes nodes and clients try each listed resource manager. heddle-rm refuses it."};
inline const Key kManagerIds{"yarn.resourcemanager.ha.rm-ids", kText, "",
    "The suffixes of the address keys, one for each resource manager."};

// Where the resource manager listens.
inline const Key kManagerHost{"yarn.resourcemanager.hostname", kText, "0.0.0.0",
    "The resource manager's host. Unset, it is loopback unless the network is trusted."};
inline const Key kManagerBindHost{"yarn.resourcemanager.bind-host", kText, "",
    "The address to listen on, if it is not the host's."};
inline const Key kClientAddress{"yarn.resourcemanager.address", kAddress,
    "${yarn.resourcemanager.hostname}:8032", "For clients."};
inline const Key kSchedulerAddress{"yarn.resourcemanager.scheduler.address", kAddress,
    "${yarn.resourcemanager.hostname}:8030", "For application masters."};
inline const Key kTrackerAddress{"yarn.resourcemanager.resource-tracker.address", kAddress,
    "${yarn.resourcemanager.hostname}:8031", "For nodes."};
inline const Key kAdminAddress{"yarn.resourcemanager.admin.address", kAddress,
    "${yarn.resourcemanager.hostname}:8033", "For operators."};

// The resource manager's state.
inline const Key kRecovery{"yarn.resourcemanager.recovery.enabled", kBoolean, "true",
    "Whether applications are stored, and so outlive a restart."};
inline const Key kStateDir{"heddle.rm.state-dir", kText, "${hadoop.tmp.dir}/heddle/rm-state",
    "The folder of the resource manager's RocksDB store."};
inline const Key kMaxRecord{"heddle.rm.max-record-bytes", Key::Range{1 << 19, 1 << 28}, "1048576",
    "The largest stored record. A submission may take all but 256 KiB of it."};
inline const Key kSkipDamaged{"heddle.rm.skip-damaged-records", kBoolean, "false",
    "Start without an application whose record is damaged, instead of refusing to start."};
inline const Key kRetained{"yarn.resourcemanager.max-completed-applications", kAnyCount, "1000",
    "How many ended applications are remembered."};
inline const Key kSchedulingWait{"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms",
    kAnyCount, "10000", "How long after its start the manager expects more nodes to appear."};

// Liveness and retries.
inline const Key kHeartbeat{"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", kPositive,
    "1000", "How often an idle node reports."};
inline const Key kNodeExpiry{"yarn.nm.liveness-monitor.expiry-interval-ms", kPositive, "600000",
    "The silence after which a node is lost."};
inline const Key kQuietBeats{"yarn.scheduler.skip.node.multiplier", Key::Range{1, 100000}, "2",
    "The missed heartbeats after which a node gets no new containers."};
inline const Key kMasterExpiry{"yarn.am.liveness-monitor.expiry-interval-ms", kPositive, "600000",
    "The silence after which an attempt fails."};
inline const Key kClaimExpiry{"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
    kPositive, "600000", "How long a granted container may stay unstarted."};
inline const Key kMasterGrace{"heddle.rm.master-exit-grace-ms", kAnyCount, "60000",
    "How long a master may run on after it has unregistered."};
inline const Key kMaxAttempts{"yarn.resourcemanager.am.max-attempts", Key::Range{1, 10000}, "2",
    "Attempts for an application that names no number."};
inline const Key kGlobalMaxAttempts{"yarn.resourcemanager.am.global.max-attempts",
    Key::Range{1, 10000}, "${yarn.resourcemanager.am.max-attempts}",
    "The most attempts that an application may ask for."};
inline const Key kMaxPriority{"yarn.cluster.max-application-priority", Key::Range{0, INT32_MAX},
    "0", "A higher application priority is lowered to this."};
inline const Key kMasterKeyRoll{"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs",
    kInt32, "86400", "The life of a key for masters' tokens."};
inline const Key kNodeKeyRoll{"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs",
    kInt32, "86400", "The life of a key for node tokens."};
inline const Key kContainerKeyRoll{
    "yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs", kInt32, "86400",
    "The life of a key for container tokens."};

// Container sizes.
inline const Key kResourceTypes{"yarn.resource-types", kText, "",
    "The resource types besides memory and vcores."};
inline const Key kMinMemory{"yarn.scheduler.minimum-allocation-mb", kAnyCount, "1024",
    "The least memory of a container, and the step in which it grows."};
inline const Key kMaxMemory{"yarn.scheduler.maximum-allocation-mb", kPositive, "8192",
    "The most memory of a container."};
inline const Key kMinVcores{"yarn.scheduler.minimum-allocation-vcores", kAnyCount, "1",
    "The fewest vcores of a container."};
inline const Key kMaxVcores{"yarn.scheduler.maximum-allocation-vcores", kPositive, "4",
    "The most vcores of a container."};
inline const Key kProfilesEnabled{"yarn.resourcemanager.resource-profiles.enabled", kBoolean,
    "false", "Whether masters can ask for sizes by name."};
inline const Key kProfilesFile{"yarn.resourcemanager.resource-profiles.source-file", kText,
    "resource-profiles.json", "The profiles, relative to the configuration folder."};

// Scheduling.
inline const Key kSchedulerClass{"yarn.resourcemanager.scheduler.class", kText, "CapacityScheduler",
    "Chooses whose conventions apply: the capacity scheduler's or the fair scheduler's."};
inline const Key kCalculator{"yarn.scheduler.capacity.resource-calculator", kText,
    "DominantResourceCalculator", "With DefaultResourceCalculator only memory and devices count."};
inline const Key kMasterShare{"yarn.scheduler.capacity.maximum-am-resource-percent", kDecimal,
    "0.1", "The part of a queue that masters may hold. One master always runs."};
inline const Key kMaxApplications{"yarn.scheduler.capacity.maximum-applications", kInt32, "10000",
    "How many applications may be waiting or running."};
inline const Key kNodeDelay{"yarn.scheduler.capacity.node-locality-delay", kCountOrNone, "40",
    "The node heartbeats for which an ask waits for its hosts before it takes their racks."};
inline const Key kRackDelay{"yarn.scheduler.capacity.rack-locality-additional-delay", kCountOrNone,
    "-1", "The further heartbeats before it takes any node; -1 is none."};
inline const Key kTopologyTable{"net.topology.table.file.name", kText, "",
    "A file with a host and its rack on each line."};
inline const Key kTopologyScript{"net.topology.script.file.name", kText, "",
    "A program that is given a node's host, and prints its rack. The table wins over it."};
inline const Key kReservationPatience{"heddle.scheduler.reservation-patience-ms", kPositive,
    "600000", "A reservation on a node where nothing ends for this long is given up for as long."};
inline const Key kGangRepair{"heddle.scheduler.gang-repair-timeout-ms", kPositive, "60000",
    "How long a gang may stay below its minimum before its other members are stopped."};
inline const Key kGangAsk{"heddle.scheduler.gang-ask-timeout-ms", kPositive, "600000",
    "How long an application tagged heddle.gang=N may ask for fewer than N before it fails."};
inline const Key kUsageHalfLife{"heddle.scheduler.usage-half-life-ms", kAnyCount, "0",
    "Above 0, queues and users that have used much of late go behind others."};

// Which queue an application goes to.
inline const Key kMappings{"yarn.scheduler.capacity.queue-mappings", kText, "",
    "A list of u:USER:QUEUE and g:GROUP:QUEUE."};
inline const Key kMappingsOverride{"yarn.scheduler.capacity.queue-mappings-override.enable",
    kBoolean, "false", "Whether the mappings win over the queue that an application names."};
inline const Key kMappingFormat{"yarn.scheduler.capacity.mapping-rule-format", kText, "legacy",
    "With json, the rules come from one of the next two keys."};
inline const Key kMappingJson{"yarn.scheduler.capacity.mapping-rule-json", kText, "",
    "The rules as JSON."};
inline const Key kMappingJsonFile{"yarn.scheduler.capacity.mapping-rule-json-file", kText, "",
    "A file with the rules as JSON."};
inline const Key kAllocationFile{"yarn.scheduler.fair.allocation.file", kText, "fair-scheduler.xml",
    "The fair scheduler's queues, relative to the configuration folder."};
inline const Key kUndeclaredQueues{"yarn.scheduler.fair.allow-undeclared-pools", kBoolean, "true",
    "Without a placement policy: whether a submission can create its queue."};
inline const Key kUserAsQueue{"yarn.scheduler.fair.user-as-default-queue", kBoolean, "true",
    "Without a placement policy: whether an application that names no queue goes to its user's."};

// Preemption.
inline const Key kPreemption{"yarn.resourcemanager.scheduler.monitor.enable", kBoolean, "false",
    "Turns preemption on for the capacity scheduler's queues."};
inline const Key kFairPreemption{"yarn.scheduler.fair.preemption", kBoolean, "false",
    "Turns preemption on for the fair scheduler's queues."};
inline const Key kPreemptionWithin{
    "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", kBoolean,
    "false", "Lets an application preempt those of lower priority in its own queue."};
inline const Key kPreemptionInterval{
    "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval", kPositive, "3000",
    "How often victims are chosen, in milliseconds."};
inline const Key kPreemptionGrace{
    "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", kAnyCount, "15000",
    "The milliseconds between the warning and the kill."};
inline const Key kFairGrace{"yarn.scheduler.fair.waitTimeBeforeKill", kAnyCount, "15000",
    "The same, for the fair scheduler's queues."};

// Who may do what, and which hosts may join.
inline const Key kAclsEnabled{"yarn.acl.enable", kBoolean, "false",
    "Whether the queues' access lists and the next key are enforced."};
inline const Key kAdmins{"yarn.admin.acl", kText, "*",
    "Who may change queues, nodes and any application, besides the manager's own account."};
inline const Key kStaticGroups{"hadoop.user.group.static.mapping.overrides", kText, "",
    "user=group,group;user=... Other users have the groups that the manager's machine gives them."};
inline const Key kIncludedHosts{"yarn.resourcemanager.nodes.include-path", kText, "",
    "A file of the only hosts that may be nodes."};
inline const Key kExcludedHosts{"yarn.resourcemanager.nodes.exclude-path", kText, "",
    "A file of hosts that may not be nodes."};
inline const Key kDrainTime{"yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs",
    kCountOrNone, "3600", "How long a graceful decommission waits for containers; -1 is forever."};

// Jobs.
inline const Key kLeastConda{"heddle.conda.min-version", kText, "",
    "If set, an environment is not built with an older conda."};
inline const Key kGreatestConda{"heddle.conda.max-version", kText, "",
    "If set, an environment is not built with a newer conda."};

// The node manager.
inline const Key kNodeHost{"yarn.nodemanager.hostname", kText, "0.0.0.0",
    "The node's host. Unset, it is loopback, or the machine's name on a trusted network."};
inline const Key kNodeBindHost{"yarn.nodemanager.bind-host", kText, "",
    "The address to listen on, if it is not the host's."};
inline const Key kNodeAddress{"yarn.nodemanager.address", kAddress,
    "${yarn.nodemanager.hostname}:0", "For application masters. It is also the node's id."};
inline const Key kNodeWebAddress{"yarn.nodemanager.webapp.address", kAddress,
    "${yarn.nodemanager.hostname}:8042", "Serves logs over HTTP."};
inline const Key kNodeMemory{"yarn.nodemanager.resource.memory-mb", kCountOrNone, "-1",
    "Memory for containers; -1 is 8192, or what is detected."};
inline const Key kNodeVcores{"yarn.nodemanager.resource.cpu-vcores", kCountOrNone, "-1",
    "Vcores for containers; -1 is 8, or what is detected."};
inline const Key kDetectHardware{"yarn.nodemanager.resource.detect-hardware-capabilities", kBoolean,
    "false", "Makes -1 mean 80% of the machine's memory, and all its logical processors."};
inline const Key kLocalDirs{"yarn.nodemanager.local-dirs", kText, "${hadoop.tmp.dir}/nm-local-dir",
    "Folders for containers' work and for fetched files."};
inline const Key kLogDirs{"yarn.nodemanager.log-dirs", kText, "${hadoop.tmp.dir}/userlogs",
    "Folders for containers' logs."};
inline const Key kLogRetention{"yarn.nodemanager.log.retain-seconds", kAnyCount, "10800",
    "How long logs stay after their application ends."};
inline const Key kDeleteDelay{"yarn.nodemanager.delete.debug-delay-sec", kCountOrNone, "0",
    "How long working folders stay after they are done with; -1 is forever."};
inline const Key kCacheTarget{"yarn.nodemanager.localizer.cache.target-size-mb", kAnyCount, "10240",
    "Unused fetched files are removed, oldest first, to stay below this."};
inline const Key kFetchThreads{"yarn.nodemanager.localizer.fetch.thread-count", Key::Range{1, 256},
    "4", "How many files are fetched at once."};
inline const Key kUnpackLimit{"heddle.nm.max-unpacked-mb", kPositive, "65536",
    "An archive that expands beyond this is refused."};
inline const Key kKillDelay{"yarn.nodemanager.sleep-delay-before-sigkill.ms", kAnyCount, "250",
    "The time between SIGTERM and SIGKILL."};
inline const Key kInheritedVariables{"yarn.nodemanager.env-whitelist", kText,
    "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,"
    "HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ",
    "The node's variables that a container gets unless it sets them."};
inline const Key kAddedVariables{"yarn.nodemanager.admin-env", kText,
    "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX", "NAME=value pairs that a container gets unless it sets them."};
inline const Key kFirstTaskPort{"heddle.nm.first-task-port", Key::Range{1024, 65535}, "20000",
    "Tasks that find one another are given ports from this one"};
inline const Key kLastTaskPort{"heddle.nm.last-task-port", Key::Range{1024, 65535}, "32767",
    "up to this one. Keep them below the kernel's range for outgoing connections."};
inline const Key kUserHome{"yarn.nodemanager.user-home-dir", kText, "/home/",
    "HOME in a container."};

// clang-format on

}  // namespace heddle::keys
