package main

var storageMutants = []mutant{}
