package v1alpha1

// Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
// this closed set.
type Reason string

// Why a pod stays, in the order in which the reasons are tried.
const (
	ReasonDaemonSet             Reason = "DaemonSet"
	ReasonNoController          Reason = "NoController"
	ReasonOptedOut              Reason = "OptedOut"
	ReasonOutOfScope            Reason = "OutOfScope"
	ReasonGang                  Reason = "Gang"
	ReasonResourceClaim         Reason = "ResourceClaim"
	ReasonSystemPod             Reason = "SystemPod"
	ReasonJob                   Reason = "Job"
	ReasonUnknownController     Reason = "UnknownController"
	ReasonLocalStorage          Reason = "LocalStorage"
	ReasonSingleReplica         Reason = "SingleReplica"
	ReasonNodeAffinity          Reason = "NodeAffinity"
	ReasonPersistentVolumeClaim Reason = "PersistentVolumeClaim"
	ReasonPriority              Reason = "Priority"
	ReasonStaleRevision         Reason = "StaleRevision"
	ReasonOutsideWindow         Reason = "OutsideWindow"
	ReasonStartFirstRefused     Reason = "StartFirstRefused"
	ReasonResourceQuota         Reason = "ResourceQuota"
	ReasonReplacementRefused    Reason = "ReplacementRefused"
	ReasonAlreadyMoved          Reason = "AlreadyMoved"
	ReasonConflict              Reason = "Conflict"
	ReasonDisruptionBudget      Reason = "DisruptionBudget"
	ReasonWorkloadUnsettled     Reason = "WorkloadUnsettled"
	ReasonBackoff               Reason = "Backoff"
	ReasonCooldown              Reason = "Cooldown"
	ReasonNoReading             Reason = "NoReading"
	ReasonNoBenefit             Reason = "NoBenefit"
	ReasonMoveLimit             Reason = "MoveLimit"
	ReasonNodeWaiting           Reason = "NodeWaiting"
	ReasonNodeFloor             Reason = "NodeFloor"
	ReasonNoTarget              Reason = "NoTarget"
	ReasonSharedVolume          Reason = "SharedVolume"
	ReasonSpread                Reason = "Spread"
	ReasonUnsteerable           Reason = "Unsteerable"
	ReasonClusterBuffer         Reason = "ClusterBuffer"
	ReasonDrainBlocked          Reason = "DrainBlocked"
)

// Consents that are no reason of their own.
const (
	// ReasonScratchSpace lifts LocalStorage for an emptyDir that is mounted only on temporary folders.
	ReasonScratchSpace Reason = "ScratchSpace"
	// ReasonArchitecture lets a pod go to a node with another CPU architecture.
	ReasonArchitecture Reason = "Architecture"
)

// How a move ended. One that is cancelled by a last check gives that check's reason instead.
const (
	ReasonLandedAsPlanned      Reason = "LandedAsPlanned"
	ReasonLandedElsewhere      Reason = "LandedElsewhere"
	ReasonBackOnSource         Reason = "BackOnSource"
	ReasonLandedBadly          Reason = "LandedBadly"
	ReasonNeverReady           Reason = "NeverReady"
	ReasonEvictionRefused      Reason = "EvictionRefused"
	ReasonPodGone              Reason = "PodGone"
	ReasonScaledDown           Reason = "ScaledDown"
	ReasonSlotTaken            Reason = "SlotTaken"
	ReasonSchedulerUnavailable Reason = "SchedulerUnavailable"
	ReasonRequestStopped       Reason = "RequestStopped"
	ReasonNodeInService        Reason = "NodeInService"
	ReasonPaused               Reason = "Paused"
	ReasonTimedOut             Reason = "TimedOut"
)

// LiftedByTime reports whether a pod that stays for this reason may move later with no change by
// anyone, which makes it worth a run's wait. OutsideWindow is not among them, since it can last for days.
func (r Reason) LiftedByTime() bool {
	switch r {
	case ReasonDisruptionBudget, ReasonWorkloadUnsettled, ReasonBackoff, ReasonCooldown, ReasonNoReading,
		ReasonNodeWaiting:
		return true
	}
	return false
}
