package login

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileOfUsers(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff# staff\r\nalice: a:b \r\n\r\nБоб:c\r\n": "map[alice:a:b Боб:c]",
		"alice:a\nhunter2\n":     "users:2: want name:password",
		"alice:a\nalice:hunter2": `users:2: the user "alice" is listed twice`,
		"# nobody\n":             "names no user",
	} {
		path := filepath.Join(t.TempDir(), "users")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		users, err := Server{UsersFile: path}.Users()
		if got := fmt.Sprint(users, err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}
