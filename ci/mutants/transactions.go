package main

import "github.com/brokerlab/brokerlab/linearizability"

var transactionMutants = []mutant{
	{
		name: "prepared-commit-not-resumed", source: "KAFKA-5131",
		bug: "A new coordinator does not write the markers of the transactions that the last one had decided.",
		edits: []edit{{
			file: "txn/machine.go",
			old:  "m.requestMarkers(step, e)",
			new:  "continue",
		}},
		trial: trial{conformance: "transactions/a commit that was acknowledged is completed after the death of its coordinator", nodes: 3},
	},
	{
		name: "coordinator-forgets-partitions", source: "Redpanda 6018",
		bug: "A new coordinator knows that a transaction is open but not its partitions, and so commits it in none of them.",
		edits: []edit{{
			file: "txn/machine.go",
			old:  "m.byID[key.TransactionalID] = &entry{",
			new:  "if state.Phase == ongoing {\nstate.Partitions = nil\n}\nm.byID[key.TransactionalID] = &entry{",
		}},
		trial: trial{conformance: "transactions/an open transaction survives the death of its coordinator, and can be committed", nodes: 3},
	},
	{
		name: "write-accepted-after-abort", source: "KIP-890, KAFKA-14561",
		bug: "A leader does not ask the coordinator whether a transaction is open, so a late write begins one that nothing ends.",
		edits: []edit{{
			file: "api/produce_transactional.go",
			old:  "if len(opening) == 0 {",
			new:  "if len(opening) == 0 || version < firstAddingProduceVersion {",
		}},
		trial: trial{conformance: "transactions/a write that arrives after its transaction was aborted is refused"},
	},
	{
		name: "epoch-outlasts-transaction", source: "KAFKA-17754",
		bug: "The second protocol leaves the epoch as it is when a transaction ends, so a late EndTxn ends the next one.",
		edits: []edit{{
			file: "api/end_txn.go",
			old:  "Raise: req.Version >= firstRaisingEndVersion,",
			new:  "",
		}, {
			// A client that is given an epoch starts its sequences again.
			file: "api/end_txn.go",
			old:  "ProducerID: grant.Producer.ID, ProducerEpoch: grant.Producer.Epoch,",
			new:  "ProducerID: -1, ProducerEpoch: -1,",
		}},
		trial: trial{scenario: "late-commit-fenced"}, anomaly: linearizability.PrecommittedRead,
	},
}
