package main

var transactionMutants = []mutant{}
