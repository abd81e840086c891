package report

import (
	_ "embed"
	"html/template"

	"github.com/basin/basin/lab/present"
)

//go:embed audit.css
var auditCSS string

var auditFuncs = template.FuncMap{
	"todos": present.Todos, "auditTables": present.AuditTables, "unpooled": present.Unpooled, "auditNotes": present.AuditNotes,
}
