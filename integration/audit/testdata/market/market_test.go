package market

import (
	"testing"
	"time"
)

func TestEverything(t *testing.T) {
	for _, f := range []func(){
		keepsTwoIdle,
		keepsEnoughIdle,
		opensForEachCall,
		opensShards,
		leavesRows,
		leavesItsFewConnectionsInTransactions,
		keepsAConnectionForEachWorker,
		queuesForTheDatabase,
		floods,
		isBounded,
		startsOneForEachSum,
		abandonsResults,
		abandonsWatchers,
		keepsWorkers,
		cleansUpLater,
		usesAPool,
		keepsTwo,
		keepsFiveInAll,
		keepsEnough,
		burstsOnce,
		multiplexes,
		makesTransports,
		hasATransportForEachServer,
		closesConnections,
		meetsAServerThatCloses,
		leavesBodies,
		followsStreams,
		upgrades,
		queuesForOneConnection,
	} {
		f()
	}
	time.Sleep(200 * time.Millisecond) // what was left behind grows old
}

func TestAClientForEachTest(t *testing.T) {
	url, _ := shop(1, 100, false)
	for range 30 {
		t.Run("", func(*testing.T) { oneCall(url) })
	}
}
